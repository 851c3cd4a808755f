-- Reports what the user is looking at.
local buf = require("misar.buffer")
local selections = require("misar.selection")
local tables = require("misar.tables")
local win = require("misar.window")

local api, fn = vim.api, vim.fn

local M = {}

---@class misar.Focus
---@field open_files string[]
---@field file? string
---@field filetype? string
---@field line? integer
---@field selection? misar.Selection
---@field snapshot? string
---@field on_definition? boolean
---@field diagnostics? misar.wire.Location[]

---Errors and warnings, worst first.
---@param buffer? integer
---@return misar.wire.Location[]
function M.diagnostics(buffer)
  -- Loading the module takes milliseconds, and there are no diagnostics until something has.
  local all = package.loaded["vim.diagnostic"] and vim.diagnostic.get(buffer, { severity = { min = 2 } }) or {}
  table.sort(all, function(a, b)
    return a.severity < b.severity or (a.severity == b.severity and a.lnum < b.lnum)
  end)
  return vim.tbl_map(function(item)
    local text = (item.severity == 1 and "error: " or "warning: ") .. item.message
    return { file = api.nvim_buf_get_name(item.bufnr), line = item.lnum + 1, text = text }
  end, vim.list_slice(all, 1, tables.limits.items))
end

---@return string[] # the newest first
local function open_files()
  local files = {}
  for buffer in vim.iter(api.nvim_list_bufs()):rev() do
    files[#files + 1] = fn.buflisted(buffer) == 1 and buf.file(buffer) or nil
    if #files == tables.limits.open_files then
      break
    end
  end
  return files
end

---@param selection? misar.Selection
---@return misar.Focus
function M.gather(selection)
  local window = win.editing_anywhere()
  local buffer = selection and selection.buffer or window and api.nvim_win_get_buf(window)
  if not buffer then
    return { open_files = open_files() }
  end
  return {
    open_files = open_files(),
    file = buf.file(buffer),
    filetype = vim.bo[buffer].filetype,
    line = selection and selection.line or fn.line(".", window),
    selection = selection,
    diagnostics = M.diagnostics(buffer),
  }
end

---@param selection? misar.Selection
---@return misar.Focus
function M.with_snapshot(selection)
  local focus = M.gather(selection)
  if selection then
    local buffer = selection.buffer
    local final_break = vim.bo[buffer].endofline and not buf.is_empty(buffer) and "\n" or ""
    focus.snapshot = table.concat(api.nvim_buf_get_lines(buffer, 0, -1, true), "\n") .. final_break
  end
  return focus
end

---@return misar.Focus
function M.last_selection()
  local window = win.editing()
  return M.with_snapshot(window and win.inside(window, selections.last))
end

---@param focus misar.Focus # one that has a selection
---@return string
function M.describe(focus)
  local first = focus.selection.line
  local last = first + #focus.selection.lines - 1
  local name = focus.file and fn.strtrans(fn.fnamemodify(focus.file, ":t")) or "buffer"
  return name .. ":" .. first .. (last > first and "-" .. last or "")
end

---@return misar.wire.Location[]
function M.quickfix()
  return vim.tbl_map(function(item)
    return { file = item.bufnr > 0 and buf.file(item.bufnr) or "", line = item.lnum, text = item.text }
  end, vim.list_slice(fn.getqflist(), 1, tables.limits.items))
end

---@param request misar.wire.EditorRequest.terminal
---@return string?
function M.terminal(request)
  local latest
  for _, info in ipairs(fn.getbufinfo({ bufloaded = 1 })) do
    if vim.bo[info.bufnr].buftype == "terminal" and (not latest or info.lastused >= latest.lastused) then
      latest = info
    end
  end
  return latest and table.concat(api.nvim_buf_get_lines(latest.bufnr, -request.lines - 2, -1, false), "\n")
end

return M
