local M = {}

local groups = { info = "None", warning = "WarningMsg", error = "ErrorMsg" }

---Shows one line, cut to fit: a hit-enter prompt would swallow the user's next key. :messages has it whole.
---@param text string
---@param level "info"|"warning"|"error"
function M.echo(text, level)
  local shortmess = vim.o.shortmess
  vim.o.shortmess = shortmess .. "T"
  vim.g.misar_message = text:gsub("%c", " ")
  vim.cmd("echohl " .. groups[level] .. " | echomsg g:misar_message | echohl None | unlet g:misar_message")
  vim.o.shortmess = shortmess
end

return M
