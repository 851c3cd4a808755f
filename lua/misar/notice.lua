-- One line in the top right corner.
local api = vim.api

local M = {}

---@type integer?
local window

---Shows it until it is replaced; "" removes it.
---@param text string
function M.show(text)
  if window and api.nvim_win_is_valid(window) then
    api.nvim_win_close(window, true)
  end
  if text ~= "" then
    local buffer = api.nvim_create_buf(false, true)
    api.nvim_buf_set_lines(buffer, 0, -1, false, { text })
    vim.bo[buffer].bufhidden = "wipe"
    window = api.nvim_open_win(buffer, false, {
      relative = "editor",
      anchor = "NE",
      -- Below the tab line and the chat's bar.
      row = 2,
      col = vim.o.columns,
      width = math.min(vim.fn.strdisplaywidth(text), vim.o.columns - 2),
      height = 1,
      style = "minimal",
      border = "rounded",
      focusable = false,
      zindex = 60,
      noautocmd = true,
    })
  end
end

return M
