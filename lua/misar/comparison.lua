-- A file beside what is proposed for it. A tab of its own leaves the user's diffs alone.
local buf = require("misar.buffer")
local keys = require("misar.keys")
local scratch = require("misar.scratch")
local tables = require("misar.tables")
local util = require("misar.util")
local win = require("misar.window")

local api, fn = vim.api, vim.fn

local M = {}

---@type integer[]
local buffers = {}
local origin = 0

---@return boolean was_open
function M.close()
  local open = vim.tbl_filter(api.nvim_buf_is_valid, buffers)
  local is_inside = vim.list_contains(open, api.nvim_get_current_buf())
  buffers = {}
  for _, buffer in ipairs(open) do
    buf.wipe(buffer)
  end
  if is_inside then
    fn.win_gotoid(origin)
  end
  return #open > 0
end

---@param buffer integer
---@param command string
local function show(buffer, command)
  local window = win.split(api.nvim_get_current_win(), command)
  fn.win_gotoid(window)
  win.put(window, buffer)
  win.set_options(window, { winfixwidth = false, winfixheight = false })
  vim.bo.bufhidden = "wipe"
  keys.map(tables.keys.comparison)
end

---@param op misar.wire.Op.side_by_side
function M.toggle(op)
  if M.close() then
    return
  end
  win.need_normal_mode()
  origin = api.nvim_get_current_win()
  buffers = { scratch.of_file(op.labels[1], op.path, op.before), scratch.of_file(op.labels[2], op.path, op.after) }
  show(buffers[1], "tab split")
  show(buffers[2], "belowright vertical split")
  vim.cmd("windo diffthis")
  vim.cmd.wincmd("=")
  vim.cmd("silent! normal! gg]c[c")
  vim.cmd.redraw()
  util.echo(tables.words.comparing)
end

return M
