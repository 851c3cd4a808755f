-- Buffer primitives. The host decides what to read and change.
local api = vim.api

local M = { ops = {} }

local MOST_DIAGNOSTICS = 300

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
  local directory = buffer ~= api.nvim_get_current_buf() and vim.bo[buffer].buftype == "" and vim.fn.getcwd()
  local failure = api.nvim_buf_call(buffer, function()
    return select(2, pcall(action))
  end)
  if directory then
    vim.fn["misar#files#stay_in"](directory, buffer)
  end
  if failure then
    error(failure, 0)
  end
end

---@param buffer integer
---@return boolean
local function is_opened(buffer)
  return vim.bo[buffer].buflisted and not vim.b[buffer].misar_listed
end

---@param request { unsaved_only: boolean }
---@return { id: integer, name: string, unsaved: boolean, swap: string, encoding: string, opened: boolean }[]
function M.ops.buffers(request)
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

---@param request { buffer: integer, from: integer, count: integer }
---@return { text: string, total: integer, tick: integer, unsaved: boolean, final_break: boolean, encoding: string, opened: boolean, ending: string, marked: boolean, read_only: boolean }
function M.ops.lines(request)
  local buffer, options = request.buffer, vim.bo[request.buffer]
  assert(api.nvim_buf_is_loaded(buffer), "its buffer was closed")
  return {
    text = table.concat(api.nvim_buf_get_lines(buffer, request.from, request.from + request.count, false), "\n"),
    total = is_empty(buffer) and 0 or api.nvim_buf_line_count(buffer),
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

---@param request { buffers: integer[] }
function M.ops.reload(request)
  for _, buffer in ipairs(request.buffers) do
    if api.nvim_buf_is_loaded(buffer) and not vim.bo[buffer].modified then
      inside(buffer, function()
        if is_empty(buffer) then
          vim.fn["misar#files#reload_empty"]()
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

---@param request { buffer: integer, tick: integer, splices: table[], final_break: boolean, save_over?: string }
---@return { stale: boolean, tick?: integer, save_error?: string }
function M.ops.edit(request)
  local buffer, outcome = request.buffer, { stale = false }
  if not api.nvim_buf_is_loaded(buffer) or api.nvim_buf_get_changedtick(buffer) ~= request.tick then
    return { stale = true }
  end
  local options, anchor = vim.bo[buffer], vim.fn["misar#selection#anchor"](buffer)
  inside(buffer, function()
    if request.save_over and vim.fn["misar#files#claim"](request.save_over) == 0 then
      outcome.stale = true
      return
    end
    end_undo_step()
    vim.iter(request.splices):each(replace)
    options.endofline = request.final_break
    vim.fn["misar#files#list"]()
    if request.save_over then
      outcome.save_error = vim.fn["misar#files#save"]()
    end
    end_undo_step()
    outcome.tick = api.nvim_buf_get_changedtick(buffer)
  end)
  if #anchor > 0 and not outcome.stale then
    vim.fn["misar#selection#move_anchor"](anchor, request.splices)
  end
  return outcome
end

---Runs an Ex command in a buffer, shown or not.
---@param buffer integer
---@param command string
function M.execute(buffer, command)
  inside(buffer, function()
    api.nvim_command(command)
  end)
end

---Errors and warnings, worst first.
---@param request { buffer?: integer }
---@return { file: string, line: integer, text: string }[]
function M.ops.diagnostics(request)
  -- Loading the module takes milliseconds, and there are no diagnostics until something has.
  local all = package.loaded["vim.diagnostic"] and vim.diagnostic.get(request.buffer, { severity = { min = 2 } }) or {}
  table.sort(all, function(a, b)
    return a.severity < b.severity or (a.severity == b.severity and a.lnum < b.lnum)
  end)
  return vim.tbl_map(function(item)
    local text = (item.severity == 1 and "error: " or "warning: ") .. item.message
    return { file = api.nvim_buf_get_name(item.bufnr), line = item.lnum + 1, text = text }
  end, vim.list_slice(all, 1, MOST_DIAGNOSTICS))
end

M.lines, M.diagnostics = M.ops.lines, M.ops.diagnostics

return M
