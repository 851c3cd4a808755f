-- Buffers that are no file, and in which no modeline counts.
local buf = require("misar.buffer")

local api, fn = vim.api, vim.fn

local M = {}

local OPTIONS = { buftype = "nofile", bufhidden = "hide", swapfile = false, modeline = false, modifiable = true }

---@param name string
---@param lines? string[] # they make it read-only
---@return integer buffer
function M.create(name, lines)
  -- A session file or :bdelete may have left a buffer with this name.
  if name ~= "" and fn.bufexists(name) == 1 then
    buf.wipe(fn.bufadd(name))
  end
  local buffer = fn.bufadd(name)
  for option, value in pairs(OPTIONS) do
    vim.bo[buffer][option] = value
  end
  vim.cmd(("silent noautocmd call bufload(%d)"):format(buffer))
  vim.bo[buffer].readonly = false
  vim.b[buffer].misar_own = true
  if lines then
    vim.bo[buffer].undolevels = -1
    fn.setbufline(buffer, 1, lines)
    vim.bo[buffer].modifiable = false
  end
  return buffer
end

---A read-only copy of some version of a file, coloured like it. Setting 'filetype' would start language servers.
---@param label string
---@param path string
---@param lines string[]
---@return integer buffer
function M.of_file(label, path, lines)
  local buffer = M.create(("misar://%s/%s"):format(label, fn.fnamemodify(path, ":~:.")), lines)
  local filetype = vim.filetype.match({ filename = path, contents = api.nvim_buf_get_lines(buffer, 0, 20, false) })
  if filetype and not pcall(vim.treesitter.start, buffer, vim.treesitter.language.get_lang(filetype) or filetype) then
    vim.bo[buffer].syntax = filetype
  end
  return buffer
end

---A session file brings back the chat's windows, but nothing in them.
---@param event { buf: integer }
function M.drop_restored(event)
  if not vim.b[event.buf].misar_own then
    vim.schedule(function()
      buf.wipe(event.buf)
    end)
  end
end

return M
