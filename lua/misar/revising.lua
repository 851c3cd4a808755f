-- Lets the user edit a proposed file or a command before accepting it.
local buf = require("misar.buffer")
local channel = require("misar.channel")
local popup = require("misar.popup")
local scratch = require("misar.scratch")
local status = require("misar.status")
local tables = require("misar.tables")
local util = require("misar.util")
local win = require("misar.window")

local api, fn = vim.api, vim.fn

local M = {}

---The local value of 'undolevels' that stands for the global one.
local USUAL_UNDO = -123456

---@param op misar.wire.Op.edit_command
function M.command(op)
  popup.ask(tables.words.command_title, function(text)
    channel.notify({ type = "revised", question = op.question, text = text })
  end, op.lines)
  vim.b.misar_revising = tables.words.command_title
end

---@param op misar.wire.Op.edit_proposal
---@param buffer integer
---@param origin integer
local function hand_in(op, buffer, origin)
  if status.question ~= op.question then
    return util.echo(tables.words.no_question)
  end
  local text = table.concat(api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
  vim.bo[buffer].modified = false
  -- The buffer must outlast the command that writes it, which may go on to close its window.
  vim.schedule(function()
    buf.wipe(buffer)
    fn.win_gotoid(origin)
    channel.notify({ type = "revised", question = op.question, file = op.index, text = text })
  end)
end

---A tab of its own leaves the review's windows as they are.
---@param op misar.wire.Op.edit_proposal
function M.proposal(op)
  win.need_freedom()
  win.need_normal_mode()
  local origin = api.nvim_get_current_win()
  -- The new window takes its options from this one, and the chat's do not suit code.
  fn.win_gotoid(win.editing() or origin)
  local buffer = scratch.of_file("edit", op.path, op.lines)
  local window = win.split(api.nvim_get_current_win(), "tab split")
  fn.win_gotoid(window)
  win.put(window, buffer)
  vim.bo.buftype = "acwrite"
  vim.bo.bufhidden = "wipe"
  vim.bo.modifiable = true
  vim.bo.modified = false
  vim.bo.undolevels = USUAL_UNDO
  vim.b.misar_revising = tables.words.revising
  api.nvim_create_autocmd("BufWriteCmd", {
    buffer = buffer,
    callback = function()
      hand_in(op, buffer, origin)
    end,
  })
  fn.cursor(op.row + 1, 1)
  vim.cmd.redraw()
  util.echo(tables.words.revising)
end

return M
