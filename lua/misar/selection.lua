-- Reports what is selected. The host works out the text from the corners.
local tables = require("misar.tables")
local util = require("misar.util")

local api, fn = vim.api, vim.fn

local M = {}

---@class misar.Selection
---@field kind "chars"|"lines"|"block"
---@field buffer integer
---@field line integer
---@field lines string[]
---@field columns integer[]
---@field offsets integer[]
---@field exclusive boolean
---@field to_end boolean
---@field tabstop integer

local VISUAL_KINDS = { v = "chars", V = "lines", ["\22"] = "block" }
local OPERATOR_KINDS = { char = "chars", line = "lines", block = "block" }

local is_from_map = false

---@param kind string
---@param first integer[] # as from getpos()
---@param last integer[]
---@return misar.Selection
local function between(kind, first, last)
  return {
    kind = kind,
    buffer = api.nvim_get_current_buf(),
    line = first[2],
    lines = fn.getbufline("%", first[2], last[2]),
    columns = { first[3] - 1, last[3] - 1 },
    offsets = { first[4], last[4] },
    exclusive = false,
    to_end = false,
    tabstop = vim.bo.tabstop,
  }
end

---Only reselecting shows whether `$` was used.
---@return boolean
local function reaches_ends()
  local view = fn.winsaveview()
  vim.cmd("noautocmd normal! gv")
  local wanted = fn.winsaveview().curswant
  vim.cmd("noautocmd normal! \27")
  fn.winrestview(view)
  return wanted == vim.v.maxcol
end

---@return misar.Selection? # the current buffer's last visual selection
function M.last()
  local kind = VISUAL_KINDS[fn.visualmode()]
  if fn.line("'<") == 0 or not kind then
    return nil
  end
  local first, last = fn.getpos("'<"), fn.getpos("'>")
  local exclusive = vim.o.selection == "exclusive"
  if exclusive and kind == "chars" and last[3] == 1 and last[2] > first[2] then
    -- It ends on a line break, which belongs to the line above.
    last = { 0, last[2] - 1, fn.col({ last[2] - 1, "$" }), 0 }
  end
  local selection = between(kind, first, last)
  selection.exclusive = exclusive
  selection.to_end = kind == "block" and reaches_ends()
  return selection
end

---A command's range. It is the visual selection if it covers the same lines and was not typed as numbers.
---@param range { line1: integer, line2: integer }
---@return misar.Selection
function M.of_range(range)
  local may_be_visual = is_from_map or not util.matches(fn.histget(":"), tables.patterns.numbered_range)
  local is_visual = may_be_visual and range.line1 == fn.line("'<") and range.line2 == fn.line("'>")
  return is_visual and M.last() or between("lines", { 0, range.line1, 1, 0 }, { 0, range.line2, 1, 0 })
end

---@param kind string # as given to 'operatorfunc'
---@return misar.Selection
function M.of_operator(kind)
  return between(OPERATOR_KINDS[kind], fn.getpos("'["), fn.getpos("']"))
end

---Runs a command on the selection that is being made.
---@param name string
function M.command(name)
  vim.cmd("normal! \27")
  is_from_map = true
  util.finally(function()
    vim.cmd("'<,'>" .. name)
  end, function()
    is_from_map = false
  end)
end

---@return boolean
function M.is_being_made()
  return VISUAL_KINDS[fn.mode()] ~= nil
end

---@param buffer integer
---@return integer[]? # the fixed end of the selection that is being made in it
function M.anchor(buffer)
  return api.nvim_get_current_buf() == buffer and M.is_being_made() and fn.getpos("v") or nil
end

---An edit moves the cursor along with its text, but not the selection's other end.
---@param anchor integer[]
---@param splices misar.wire.Splice[]
function M.move_anchor(anchor, splices)
  if not M.is_being_made() then
    return
  end
  local moved = vim.deepcopy(anchor)
  for _, splice in ipairs(splices) do
    if splice.to < anchor[2] then
      moved[2] = moved[2] + #splice.lines - (splice.to - splice.from)
    end
  end
  local cursor = fn.getcurpos()
  fn.setpos(".", moved)
  vim.cmd("normal! o")
  fn.setpos(".", cursor)
end

return M
