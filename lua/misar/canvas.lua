-- The room that a buffer under review has, and the marks that the host draws in it.
local tables = require("misar.tables")
local win = require("misar.window")

local api, fn = vim.api, vim.fn

local M = {}

local SIGN_WIDTH = 2
local namespace = api.nvim_create_namespace("misar.review")

---@param window integer
---@return integer # the width of its number and fold columns
local function bare_offset(window)
  local options = vim.wo[window]
  local digits = #tostring(fn.line("$", window))
  local numbers = (options.number or options.relativenumber) and math.max(options.numberwidth, digits + 1) or 0
  return numbers + (tonumber(options.foldcolumn) or 0)
end

---@param buffer integer
---@return misar.wire.Canvas
function M.measure(buffer)
  local window = win.showing(buffer) or win.editing() or api.nvim_get_current_win()
  local info = fn.getwininfo(window)[1]
  -- The signs may open a column that is not there yet.
  local opens_column = vim.startswith(vim.wo[window].signcolumn, "auto")
    and info.textoff < bare_offset(window) + SIGN_WIDTH
  return {
    buffer = buffer,
    width = math.max(0, info.width - info.textoff - (opens_column and SIGN_WIDTH or 0)),
    height = info.height,
    tabstop = vim.bo[buffer].tabstop,
    scrolls = true,
  }
end

---@param buffer integer
function M.clear(buffer)
  api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
end

---@param op misar.wire.Op.review_marks
function M.mark(op)
  if op.afresh then
    M.clear(op.buffer)
  end
  -- The user may have typed since the host looked; it will look again.
  ---@param row integer
  ---@param column integer
  ---@param options vim.api.keyset.set_extmark
  local function mark(row, column, options)
    options.strict = false
    pcall(api.nvim_buf_set_extmark, op.buffer, namespace, row, column, options)
  end
  for _, band in ipairs(op.bands) do
    local from, to, style, sign = unpack(band)
    mark(from, 0, { end_row = to, hl_group = style, hl_eol = true, priority = 150 })
    mark(from, 0, { end_row = to - 1, sign_text = sign, sign_hl_group = sign == "+" and "MisarPlus" or "MisarMinus" })
  end
  for _, span in ipairs(op.spans) do
    mark(span[1], span[2], { end_col = span[3], hl_group = span[4], priority = 160 })
  end
  for _, rows in ipairs(op.ghosts) do
    mark(rows.row, 0, { virt_lines = rows.lines, virt_lines_above = rows.above })
  end
end

---Scrolls the current window to a hunk.
---@param line integer
---@param height integer # in rows of the screen
function M.bring_into_view(line, height)
  local top = fn.line("w0")
  fn.cursor(math.min(line, fn.line("$")), 1)
  vim.cmd("normal! zv")
  if fn.winline() + height > fn.winheight(0) or fn.line("w0") ~= top or fn.line(".") == top then
    fn.winrestview({ topline = math.max(1, fn.line(".") - tables.layout.above_hunk) })
  end
end

---Virtual lines above the first line stay out of view until they are scrolled to.
function M.reveal_top()
  if fn.line("w0") == 1 then
    fn.winrestview({ topfill = api.nvim_win_text_height(0, { start_row = 0, end_row = 0 }).fill })
  end
end

return M
