-- Reports what the user is looking at.
local api = vim.api

local M = {}

---@class misar.Focus
---@field file? string
---@field filetype? string
---@field line? integer
---@field selection? table
---@field snapshot? string
---@field open_files? string[]
---@field diagnostics? misar.Location[]

---@class misar.Location
---@field file string
---@field line integer
---@field text string

local MOST_DIAGNOSTICS = 300
local MOST_OPEN_FILES = 30

---@param buffer integer
---@return string? # its file, if it is an ordinary buffer with one
function M.file_of(buffer)
  local name = api.nvim_buf_get_name(buffer)
  return name:sub(1, 1) == "/" and vim.bo[buffer].buftype == "" and name or nil
end

---@param window integer
---@return boolean
function M.is_editing_window(window)
  return window > 0
    and api.nvim_win_is_valid(window)
    and api.nvim_win_get_config(window).relative == ""
    and vim.bo[api.nvim_win_get_buf(window)].buftype == ""
end

---@type integer # the editing window that the user left last
local left = 0
api.nvim_create_autocmd("WinLeave", {
  group = api.nvim_create_augroup("misar.focus", {}),
  callback = function()
    left = M.is_editing_window(api.nvim_get_current_win()) and api.nvim_get_current_win() or left
  end,
})

---The window of this tab in which the user edits, or last did.
---@return integer?
function M.window()
  local windows = api.nvim_tabpage_list_wins(0)
  local previous = vim.list_contains(windows, left) and left or 0
  return vim.iter({ api.nvim_get_current_win(), previous, unpack(windows) }):find(M.is_editing_window)
end

---@param buffer? integer # nil for all
---@return misar.Location[]
function M.diagnostics(buffer)
  -- Loading the module takes milliseconds, and there are no diagnostics until something has.
  local all = package.loaded["vim.diagnostic"] and vim.diagnostic.get(buffer, { severity = { min = 2 } }) or {}
  table.sort(all, function(a, b)
    return a.severity < b.severity or (a.severity == b.severity and a.lnum < b.lnum)
  end)
  return vim.tbl_map(function(item)
    local text = (item.severity == 1 and "error: " or "warning: ") .. item.message
    return { file = api.nvim_buf_get_name(item.bufnr), line = item.lnum + 1, text = text }
  end, vim.list_slice(all, 1, MOST_DIAGNOSTICS))
end

---@return misar.Location[]
function M.quickfix()
  return vim.tbl_map(function(item)
    return { file = item.bufnr > 0 and api.nvim_buf_get_name(item.bufnr) or "", line = item.lnum, text = item.text }
  end, vim.list_slice(vim.fn.getqflist(), 1, MOST_DIAGNOSTICS))
end

---@param count integer
---@return string?
function M.terminal(count)
  local latest, used = nil, -1
  for _, buffer in ipairs(api.nvim_list_bufs()) do
    local time = vim.bo[buffer].buftype == "terminal" and vim.fn.getbufinfo(buffer)[1].lastused
    if time and time >= used then
      latest, used = buffer, time
    end
  end
  return latest and table.concat(api.nvim_buf_get_lines(latest, -count - 1, -1, false), "\n")
end

---@param selection table # empty for none
---@param with_snapshot? boolean
---@return misar.Focus
function M.gather(selection, with_snapshot)
  local window = M.window() or (M.is_editing_window(left) and left or nil)
  local buffer = selection.buffer or (window and api.nvim_win_get_buf(window))
  local context = { open_files = {} }
  local buffers = api.nvim_list_bufs()
  for index = #buffers, 1, -1 do
    if #context.open_files < MOST_OPEN_FILES and vim.bo[buffers[index]].buflisted then
      context.open_files[#context.open_files + 1] = M.file_of(buffers[index])
    end
  end
  if buffer then
    context.file, context.filetype = M.file_of(buffer), vim.bo[buffer].filetype
    context.line = selection.line or api.nvim_win_get_cursor(window or 0)[1]
    context.selection, context.diagnostics = selection.kind and selection, M.diagnostics(buffer)
    if with_snapshot then
      local slice =
        require("misar.buffers").lines({ buffer = buffer, from = 0, count = api.nvim_buf_line_count(buffer) })
      context.snapshot = slice.text .. (slice.final_break and slice.total > 0 and "\n" or "")
    end
  end
  return context
end

---@return misar.Focus
function M.last_selection()
  local window = M.window()
  return M.gather(window and api.nvim_win_call(window, vim.fn["misar#selection#last"]) or {}, true)
end

---@param context misar.Focus # with a selection
---@return string
function M.describe(context)
  local first, count = context.selection.line, #context.selection.lines
  local name = vim.fn.strtrans(vim.fs.basename(context.file) or "buffer")
  return count == 1 and ("%s:%d"):format(name, first) or ("%s:%d-%d"):format(name, first, first + count - 1)
end

return M
