-- The transcript's buffer: its text, its folds, and windows that follow its end. The host says what to colour.
local buf = require("misar.buffer")
local channel = require("misar.channel")
local keys = require("misar.keys")
local scratch = require("misar.scratch")
local selection = require("misar.selection")
local tables = require("misar.tables")
local util = require("misar.util")
local win = require("misar.window")

local api, fn = vim.api, vim.fn

local M = {}

---@alias misar.Fold { first: integer, last: integer }

local namespace = api.nvim_create_namespace("misar.transcript")
local buffer = -1
---Kept for windows that open later. They count from below the `above` lines that were put on top, so that those
---need not move every fold.
---@type misar.Fold[]
local folds = {}
local above = 0

---@return integer?
function M.existing()
  return api.nvim_buf_is_loaded(buffer) and buffer or nil
end

---@return integer
function M.buffer()
  if not M.existing() then
    buffer = scratch.create("misar://chat", {})
    folds = {}
    buf.inside(buffer, function()
      keys.map(tables.keys.transcript)
      keys.map(tables.keys.chat)
      vim.bo.formatlistpat = tables.patterns.list_item
      vim.bo.filetype = "misar"
    end)
    channel.notify({ type = "redraw" })
  end
  return buffer
end

---@return integer[]
function M.windows()
  return M.existing() and fn.win_findbuf(buffer) or {}
end

function M.follow()
  for _, window in ipairs(M.windows()) do
    win.move_to_end(window)
  end
end

function M.toggle_fold()
  if api.nvim_get_current_buf() == buffer then
    vim.cmd("silent! normal! za")
  end
end

---@param windows integer[]
---@param new misar.Fold[]
---@param afresh boolean # they replace the windows' own
local function make_folds(windows, new, afresh)
  local commands = { afresh and "normal! zE" or nil }
  for _, fold in ipairs(new) do
    table.insert(commands, ("%d,%dfold"):format(above + fold.first, above + fold.last))
  end
  for _, window in ipairs(#commands > 0 and windows or {}) do
    if vim.wo[window].foldmethod == "manual" then
      win.attempt(window, commands)
    end
  end
end

---@param window integer # one that has just come to show the transcript
function M.adopt(window)
  make_folds({ window }, folds, #folds > 0)
  win.move_to_end(window)
end

---@param op misar.wire.Op.splice
---@param windows integer[]
local function update_folds(op, windows)
  above = above + (op.above and #op.lines or 0)
  local offset = op.from + 1 - above
  local new = vim.tbl_map(function(fold)
    return { first = offset + fold[1], last = offset + fold[2] }
  end, op.folds)
  if op.above then
    make_folds(windows, new, false)
    folds = vim.list_extend(new, folds)
    return
  end
  local had = #folds
  while #folds > 0 and above + folds[#folds].last > op.from do
    table.remove(folds)
  end
  local has_lost = #folds < had
  vim.list_extend(folds, new)
  make_folds(windows, has_lost and folds or new, has_lost)
end

---@param op misar.wire.Op.splice
local function draw(op)
  if op.above then
    -- The API's way would stretch a fold on the first line over the new ones.
    vim.call("appendbufline", buffer, 0, op.lines)
  else
    api.nvim_buf_clear_namespace(buffer, namespace, op.from, -1)
    api.nvim_buf_set_lines(buffer, op.from, -1, false, op.lines)
  end
  for _, mark in ipairs(op.marks) do
    local options = { end_col = mark[3], hl_group = mark[4], conceal = mark[4] == "MisarMarkup" and "" or nil }
    api.nvim_buf_set_extmark(buffer, namespace, op.from + mark[1], mark[2], options)
  end
  for _, band in ipairs(op.bands) do
    api.nvim_buf_set_extmark(buffer, namespace, op.from + band[1], 0, { line_hl_group = band[2] })
  end
end

---@param window integer
---@return boolean
local function is_following(window)
  local last = api.nvim_buf_line_count(buffer)
  local fold = folds[#folds]
  local is_at_end = api.nvim_win_get_cursor(window)[1]
    >= (fold and above + fold.last == last and above + fold.first or last)
  return is_at_end and not (window == api.nvim_get_current_win() and selection.is_being_made())
end

---@param value 0|1
local function set_modifiable(value)
  vim.cmd(("noautocmd call setbufvar(%d, '&modifiable', %d)"):format(buffer, value))
end

---@param op misar.wire.Op.splice
function M.splice(op)
  local count = M.existing() and api.nvim_buf_line_count(buffer) or -1
  -- A buffer that is gone, or new, gets everything again once the host has heard of it.
  if op.from > count then
    return
  end
  local windows = M.windows()
  local following = op.above and {} or vim.tbl_filter(is_following, windows)
  util.finally(function()
    set_modifiable(1)
    draw(op)
  end, function()
    set_modifiable(0)
  end)
  update_folds(op, windows)
  for _, window in ipairs(following) do
    win.move_to_end(window)
    if op.from + #op.lines < count then
      -- Text that shrank would leave the window's lower part empty.
      fn.win_execute(window, "normal! zb")
    end
  end
end

---For what the shim must say while there is no host.
---@param lines string[]
function M.append(lines)
  if M.existing() then
    local from = api.nvim_buf_line_count(buffer)
    M.splice({ op = "splice", from = from, above = false, lines = lines, marks = {}, bands = {}, folds = {} })
  end
end

return M
