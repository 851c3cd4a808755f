-- Reading and editing buffers. The host decides what to read and change.
local buf = require("misar.buffer")
local files = require("misar.files")
local selection = require("misar.selection")

local api = vim.api

local M = {}

---@param buffer integer
---@return boolean
local function is_opened(buffer)
  return vim.bo[buffer].buflisted and not vim.b[buffer].misar_listed
end

---@param request misar.wire.EditorRequest.buffers
---@return misar.wire.Buffer[]
function M.list(request)
  local found = {}
  for _, buffer in ipairs(api.nvim_list_bufs()) do
    if api.nvim_buf_is_loaded(buffer) and (vim.bo[buffer].modified or not request.unsaved_only) then
      local name = api.nvim_buf_get_name(buffer)
      if name:sub(1, 1) == "/" and vim.bo[buffer].buftype == "" then
        local swap = vim.fn.swapname(buffer)
        found[#found + 1] = {
          id = buffer,
          name = name,
          unsaved = vim.bo[buffer].modified,
          swap = swap == "" and "" or vim.fn.fnamemodify(swap, ":p"),
          encoding = vim.bo[buffer].fileencoding,
          opened = is_opened(buffer),
        }
      end
    end
  end
  return found
end

---@param request misar.wire.EditorRequest.lines
---@return misar.wire.Slice
function M.lines(request)
  local buffer = request.buffer
  assert(api.nvim_buf_is_loaded(buffer), "its buffer was closed")
  local options = vim.bo[buffer]
  return {
    text = table.concat(api.nvim_buf_get_lines(buffer, request.from, request.from + request.count, false), "\n"),
    total = buf.is_empty(buffer) and 0 or api.nvim_buf_line_count(buffer),
    tick = api.nvim_buf_get_changedtick(buffer),
    unsaved = options.modified,
    final_break = options.endofline,
    encoding = options.fileencoding,
    opened = is_opened(buffer),
    ending = options.fileformat,
    marked = options.bomb,
    read_only = options.readonly or not options.modifiable,
  }
end

---@param splice misar.wire.Splice
local function replace(splice)
  -- Lines that are rewritten in place keep their marks.
  local shared = math.min(splice.to - splice.from, #splice.lines)
  if shared > 0 then
    vim.fn.setline(splice.from + 1, vim.list_slice(splice.lines, 1, shared))
  end
  if splice.to - splice.from ~= #splice.lines then
    api.nvim_buf_set_lines(0, splice.from + shared, splice.to, true, vim.list_slice(splice.lines, shared + 1))
  end
end

local function end_undo_step()
  vim.cmd("let &g:undolevels = &g:undolevels")
end

---@param request misar.wire.EditorRequest.edit
---@return misar.wire.Edited
local function edit_here(request)
  if request.save_over and not files.claim(request.save_over) then
    return { stale = true }
  end
  end_undo_step()
  for _, splice in ipairs(request.splices) do
    replace(splice)
  end
  vim.bo.endofline = request.final_break
  if not vim.bo.buflisted then
    -- This does not count as the user opening it.
    vim.b.misar_listed = true
    vim.bo.buflisted = true
  end
  local save_error = request.save_over and files.save()
  end_undo_step()
  return { stale = false, tick = api.nvim_buf_get_changedtick(request.buffer), save_error = save_error }
end

---@param request misar.wire.EditorRequest.edit
---@return misar.wire.Edited
function M.edit(request)
  local buffer = request.buffer
  if not api.nvim_buf_is_loaded(buffer) or api.nvim_buf_get_changedtick(buffer) ~= request.tick then
    return { stale = true }
  end
  local anchor = selection.anchor(buffer)
  local outcome = buf.inside(buffer, function()
    return edit_here(request)
  end)
  if anchor and not outcome.stale then
    selection.move_anchor(anchor, request.splices)
  end
  return outcome
end

return M
