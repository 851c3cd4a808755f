-- Buffer primitives. The host decides what to read and change.
local api = vim.api
local focus = require("misar.focus")

local M = {}

---@param buffer integer
---@return boolean
local function is_empty(buffer)
  -- One empty line and no line at all look alike, except in size.
  return api.nvim_buf_line_count(buffer) == 1
    and api.nvim_buf_get_lines(buffer, 0, 1, true)[1] == ""
    and api.nvim_buf_call(buffer, function()
      return vim.fn.wordcount().chars == 0 or vim.fn.line2byte(1) == -1 and vim.fn.getfsize(vim.fn.expand("%")) <= 0
    end)
end

---Runs `action` in the buffer, and raises its error as it is.
---@param buffer integer
---@param action fun()
local function inside(buffer, action)
  local failure = api.nvim_buf_call(buffer, function()
    return select(2, pcall(action))
  end)
  if failure then
    error(failure, 0)
  end
end

---@param request { unsaved_only: boolean }
---@return { id: integer, name: string, unsaved: boolean }[]
function M.list(request)
  local found = {}
  for _, buffer in ipairs(api.nvim_list_bufs()) do
    local unsaved = api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].modified
    local name = (unsaved or not request.unsaved_only and api.nvim_buf_is_loaded(buffer)) and focus.file_of(buffer)
    found[#found + 1] = name and { id = buffer, name = name, unsaved = unsaved } or nil
  end
  return found
end

---@param request { buffer: integer, from: integer, count: integer }
---@return { text: string, total: integer, tick: integer, unsaved: boolean, final_break: boolean, encoding: string }
function M.lines(request)
  local buffer, options = request.buffer, vim.bo[request.buffer]
  assert(api.nvim_buf_is_loaded(buffer), "its buffer was closed")
  return {
    text = table.concat(api.nvim_buf_get_lines(buffer, request.from, request.from + request.count, false), "\n"),
    total = is_empty(buffer) and 0 or api.nvim_buf_line_count(buffer),
    tick = api.nvim_buf_get_changedtick(buffer),
    unsaved = options.modified,
    final_break = options.endofline,
    encoding = options.fileencoding,
  }
end

---@param request { buffers: integer[] }
function M.reload(request)
  for _, buffer in ipairs(request.buffers) do
    if api.nvim_buf_is_loaded(buffer) and not vim.bo[buffer].modified then
      inside(buffer, function()
        if is_empty(buffer) then
          -- :checktime would prompt about a file that has only now come to exist.
          vim.cmd(vim.fn.getfsize(api.nvim_buf_get_name(buffer)) > 0 and "silent edit" or "")
        else
          local autoread = vim.o.autoread
          vim.cmd("setlocal autoread | silent checktime " .. buffer)
          vim.cmd(
            autoread == vim.go.autoread and "set autoread<" or "setlocal " .. (autoread and "" or "no") .. "autoread"
          )
        end
      end)
    end
  end
end

---@param splice { from: integer, to: integer, lines: string[] }
local function replace(splice)
  -- Lines that are rewritten in place keep their marks.
  local shared = math.min(splice.to - splice.from, #splice.lines)
  for index = 1, shared do
    local row = splice.from + index - 1
    api.nvim_buf_set_text(0, row, 0, row, #api.nvim_buf_get_lines(0, row, row + 1, true)[1], { splice.lines[index] })
  end
  if splice.to - splice.from ~= #splice.lines then
    api.nvim_buf_set_lines(0, splice.from + shared, splice.to, true, vim.list_slice(splice.lines, shared + 1))
  end
end

local function end_undo_step()
  vim.cmd("let &g:undolevels = &g:undolevels")
end

---@param request { buffer: integer, tick: integer, splices: table[], final_break: boolean, save: boolean }
---@return { stale: boolean, save_error?: string }
function M.edit(request)
  local buffer, outcome = request.buffer, { stale = false }
  if not api.nvim_buf_is_loaded(buffer) or api.nvim_buf_get_changedtick(buffer) ~= request.tick then
    return { stale = true }
  end
  local options = vim.bo[buffer]
  assert(options.modifiable and not options.readonly, "its buffer is read-only")
  inside(buffer, function()
    end_undo_step()
    vim.iter(request.splices):each(replace)
    options.endofline, options.buflisted = request.final_break, true
    if request.save then
      local fixes = options.fixendofline
      options.fixendofline = false
      local saved, failure = pcall(vim.api.nvim_command, "silent write")
      options.fixendofline = fixes
      outcome.save_error = not saved and tostring(failure) or options.modified and "saving left it modified" or nil
    end
    end_undo_step()
  end)
  return outcome
end

---@param request { buffer: integer, to: string }
function M.rename(request)
  local buffer = request.buffer
  for _, other in ipairs(api.nvim_list_bufs()) do
    if api.nvim_buf_get_name(other) == request.to and not vim.bo[other].modified then
      M.forget({ buffer = other })
    end
  end
  inside(buffer, function()
    local unsaved = vim.bo.modified
    vim.cmd("silent keepalt file " .. vim.fn.fnameescape(request.to))
    -- A write that writes nothing makes the buffer accept the file as its own, so that :w needs no bang.
    local nothing = api.nvim_create_autocmd("BufWriteCmd", { buffer = buffer, command = ":" })
    pcall(api.nvim_command, "silent write!")
    api.nvim_del_autocmd(nothing)
    vim.bo.modified = unsaved
    if not unsaved then
      vim.cmd("silent edit")
    end
  end)
end

---@param request { buffer: integer }
function M.forget(request)
  if vim.bo[request.buffer].modified then
    return
  end
  -- Deleting a buffer would close its windows.
  for _, window in ipairs(vim.fn.win_findbuf(request.buffer)) do
    api.nvim_win_call(window, function()
      local alternate = vim.fn.bufnr("#")
      local usable = alternate ~= request.buffer and vim.fn.buflisted(alternate) == 1
      vim.cmd(usable and "keepalt buffer " .. alternate or "keepalt enew")
    end)
  end
  if api.nvim_buf_is_valid(request.buffer) then
    api.nvim_buf_delete(request.buffer, {})
  end
end

return M
