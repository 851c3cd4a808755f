-- Where each of the engine's requests goes.
local buffers = require("misar.buffers")
local clients = require("misar.clients")
local files = require("misar.files")
local focus = require("misar.focus")

---@type misar.wire.EditorRequestHandlers
return {
  buffers = buffers.list,
  lines = buffers.lines,
  edit = buffers.edit,
  reload = files.reload,
  reread = files.reread,
  save = files.save_unless_outdated,
  swap = files.set_swap,
  follow = files.rename,
  forget = files.forget,
  diagnostics = function()
    return focus.diagnostics()
  end,
  quickfix = focus.quickfix,
  terminal = focus.terminal,
  last_selection = focus.last_selection,
  lsp = clients.lsp,
  open = clients.open,
  await_diagnostics = clients.await_diagnostics,
  dap = clients.dap,
}
