-- Reports the working directory of the window in which the user edits. The host works out its project.
local channel = require("misar.channel")
local win = require("misar.window")

local M = {}

local reported = ""

---The directory, for a message that is about to tell the host.
---@return string
function M.take()
  reported = vim.fn.getcwd(win.editing() or 0)
  return reported
end

---Tells the host if it has changed.
function M.report()
  local before = reported
  if channel.is_open() and M.take() ~= before then
    local panel = package.loaded["misar.panel"]
    channel.notify({ type = "moved", directory = reported, visible = panel ~= nil and panel.is_visible() })
  end
end

vim.api.nvim_create_autocmd({ "DirChanged", "WinEnter", "TabEnter" }, {
  group = vim.api.nvim_create_augroup("misar.directory", {}),
  callback = function()
    -- With 'autochdir', a look at a library's source must not take the chat away.
    if not vim.o.autochdir then
      vim.schedule(M.report)
    end
  end,
})

return M
