-- Puts a proposed change on screen, and the user's windows back afterwards.
local answers = require("misar.answers")
local buf = require("misar.buffer")
local canvas = require("misar.canvas")
local channel = require("misar.channel")
local comparison = require("misar.comparison")
local files = require("misar.files")
local lens = require("misar.lens")
local panel = require("misar.panel")
local scratch = require("misar.scratch")
local stages = require("misar.stage")
local util = require("misar.util")
local win = require("misar.window")

local api, fn = vim.api, vim.fn

local M = {}

local on, clear_autocommands = util.group("misar_review")
---By buffer.
---@type table<integer, { is_scratch: boolean, is_typed_in?: boolean }>
local reviewed = {}
---@type misar.Stage?
local stage
---Where the user was before going to a hunk.
---@type { window: integer, typing: boolean }?
local origin

---@param buffer integer
---@return boolean
function M.has(buffer)
  return reviewed[buffer] ~= nil
end

---@param buffer integer
local function watch(buffer)
  local function report()
    channel.notify({ type = "changed", buffer = buffer })
  end
  on({ "TextChanged", "InsertLeave", "BufWinEnter" }, buffer, report)
  on("WinResized", "*", report)
  local tick = api.nvim_buf_get_changedtick(buffer)
  on({ "TextChanged", "TextChangedI" }, buffer, function()
    if vim.bo.modified and vim.b.changedtick ~= tick then
      reviewed[buffer].is_typed_in = true
      vim.bo.buflisted = true
    end
  end)
end

---@param op misar.wire.Op.review_load
---@return misar.wire.Canvas
function M.load(op)
  if op.buffer and reviewed[op.buffer] and api.nvim_buf_is_loaded(op.buffer) then
    return canvas.measure(op.buffer)
  end
  local buffer = op.lines and scratch.of_file(op.label, op.path, op.lines) or files.load(op.path)
  reviewed[buffer] = reviewed[buffer] or { is_scratch = op.lines ~= nil }
  answers.bind(buffer, op.keys)
  lens.suspend(buffer)
  watch(buffer)
  return canvas.measure(buffer)
end

local function give_stage_back()
  local taken = stage
  stage = nil
  local buffer = taken and fn.winbufnr(taken.window) or -1
  -- Rejecting a new file leaves its window blank.
  local is_blank = buffer > 0 and fn.bufname(buffer) == "" and not vim.bo[buffer].modified
  local shown = reviewed[buffer] or is_blank and { is_scratch = false }
  -- A window in which the user has opened something else, or has typed, is theirs now.
  if taken and shown and (shown.is_scratch or not shown.is_typed_in) then
    stages.give_back(taken, shown.is_scratch)
  end
end

---@param op misar.wire.Op.review_show
---@return misar.wire.Canvas
function M.show(op)
  win.need_freedom()
  if op.enter then
    if not origin and not reviewed[api.nvim_get_current_buf()] then
      origin = { window = api.nvim_get_current_win(), typing = fn.mode() == "i" }
    end
    win.need_normal_mode()
    comparison.close()
  end
  if not win.showing(op.buffer) then
    if not stage or fn.win_id2win(stage.window) == 0 then
      give_stage_back()
      stage = stages.take(op.enter)
    end
    win.put(stage.window, op.buffer)
  end
  return canvas.measure(op.buffer)
end

---@param op misar.wire.Op.review_scroll
function M.scroll(op)
  local is_here = api.nvim_get_current_buf() == op.buffer
  local window = is_here and api.nvim_get_current_win() or win.showing(op.buffer)
  if op.enter then
    win.need_normal_mode()
  end
  answers.moves = op.moves
  if not window then
    return
  elseif op.enter then
    fn.win_gotoid(window)
  end
  -- The cursor of a window that the user is working in is theirs.
  if op.enter or not is_here then
    win.inside(window, function()
      canvas.bring_into_view(op.row + 1, op.height)
    end)
  end
  win.inside(window, canvas.reveal_top)
  local is_unseen = is_here and (op.row + 1 < fn.line("w0") or op.row > fn.line("w$"))
  if op.enter then
    vim.cmd("echo ''")
  elseif is_unseen or not panel.is_visible() then
    util.echo(op.hint)
  end
end

local function return_to_origin()
  local shown = reviewed[api.nvim_get_current_buf()]
  local is_only_looking = shown and not shown.is_typed_in and fn.mode() == "n"
  if origin and is_only_looking and fn.win_gotoid(origin.window) == 1 and origin.typing then
    win.start_typing()
  end
end

function M.close()
  if stage then
    win.need_freedom()
  end
  clear_autocommands()
  comparison.close()
  return_to_origin()
  give_stage_back()
  for buffer, entry in pairs(reviewed) do
    if entry.is_scratch then
      buf.wipe(buffer)
    elseif api.nvim_buf_is_loaded(buffer) then
      answers.bind(buffer, {})
      canvas.clear(buffer)
    end
    lens.resume(buffer)
  end
  reviewed = {}
  origin = nil
  answers.moves = 0
end

return M
