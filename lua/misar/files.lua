-- Loading, reloading, saving and renaming buffers for the host, without a prompt.
local buf = require("misar.buffer")
local swap = require("misar.swap")
local tables = require("misar.tables")
local util = require("misar.util")
local win = require("misar.window")

local api, fn = vim.api, vim.fn

local M = {}

---Runs a command that would otherwise ask about a swap file, or instead of failing.
---@param command string
local function unprompted(command)
  util.with_options({ shortmess = vim.o.shortmess:gsub("A", "") .. "A", confirm = false }, function()
    api.nvim_command("silent " .. command)
  end)
end

---A write that writes nothing makes the buffer accept the file as its own: :w then needs no bang, and asks nothing.
local function adopt()
  local unsaved = vim.bo.modified
  local stand_in = api.nvim_create_autocmd("BufWriteCmd", { buffer = api.nvim_get_current_buf(), command = ":" })
  util.with_options({ eventignore = "" }, function()
    vim.cmd("silent! write!")
  end)
  api.nvim_del_autocmd(stand_in)
  if vim.bo.modified ~= unsaved then
    vim.bo.modified = unsaved
  end
end

---@param encoding? string
local function reread_here(encoding)
  local buffer = api.nvim_get_current_buf()
  local view = fn.winsaveview()
  local listed = vim.bo.buflisted
  local read_only = vim.bo.readonly
  local offers_recovery = swap.is_pending(buffer)
  unprompted("keepalt keepjumps edit" .. ((encoding or "") == "" and "" or " ++enc=" .. encoding))
  vim.bo.buflisted = listed
  vim.bo.readonly = vim.bo.readonly or read_only
  fn.winrestview(view)
  if offers_recovery then
    swap.notice(buffer)
  end
end

---@param buffer integer
---@return boolean
local function is_clean(buffer)
  return api.nvim_buf_is_loaded(buffer) and not vim.bo[buffer].modified
end

---@param request misar.wire.EditorRequest.reread
function M.reread(request)
  local buffer = request.buffer
  ---@return table
  local function state()
    return { request.disk, api.nvim_buf_get_changedtick(buffer) }
  end
  if is_clean(buffer) and not vim.deep_equal(vim.b[buffer].misar_read, state()) then
    buf.inside(buffer, function()
      reread_here(request.encoding)
    end)
    vim.b[buffer].misar_read = state()
  end
end

local function reload_here()
  local buffer = api.nvim_get_current_buf()
  if not buf.is_empty(buffer) then
    local autoread = vim.o.autoread
    vim.cmd("setlocal autoread | silent checktime " .. buffer)
    vim.cmd(autoread == vim.go.autoread and "set autoread<" or "setlocal " .. (autoread and "" or "no") .. "autoread")
    return
  end
  -- :checktime would prompt about a file that has only now come to exist.
  local size = fn.getfsize(api.nvim_buf_get_name(buffer))
  if size > 0 then
    reread_here()
  elseif size == 0 then
    adopt()
  end
end

---@param request misar.wire.EditorRequest.reload
function M.reload(request)
  for _, buffer in ipairs(request.buffers) do
    if is_clean(buffer) then
      buf.inside(buffer, reload_here)
    end
  end
end

---If the current buffer's file is the one that the host has seen, makes it ready to be saved over.
---@param fingerprint string
---@return boolean is_that_one
function M.claim(fingerprint)
  local file = api.nvim_buf_get_name(0)
  if fn.filereadable(file) == 0 then
    return fingerprint == ""
  elseif fn.sha256(table.concat(fn.readfile(file, "b"), "\n")) ~= fingerprint then
    return false
  end
  adopt()
  return true
end

---@return string? # why the current buffer could not be saved
function M.save()
  local fixes = vim.bo.fixendofline
  vim.bo.fixendofline = false
  local ok, failure = pcall(unprompted, "write")
  vim.bo.fixendofline = fixes
  if not ok then
    return util.reason(failure)
  end
  return vim.bo.modified and "saving left it modified" or nil
end

---Remembers that a buffer was kept although its file has changed, until it is read or saved.
---@param event { buf: integer }
function M.note_outdated(event)
  if is_clean(event.buf) then
    return
  end
  vim.b[event.buf].misar_outdated = true
  local forget = { buffer = event.buf, once = true, command = "unlet! b:misar_outdated" }
  api.nvim_create_autocmd({ "BufReadPost", "BufWritePost" }, forget)
end

---Whether the current buffer's file has changed since it was read. The editor says so only once.
---@return boolean
local function is_outdated()
  local buffer = api.nvim_get_current_buf()
  -- :checktime would prompt about a file that has only now come to exist.
  if fn.execute("file"):find(fn.gettext("[New]"), 1, true) then
    return fn.getftype(api.nvim_buf_get_name(buffer)) ~= ""
  end
  local listener = api.nvim_create_autocmd("FileChangedShell", {
    buffer = buffer,
    callback = function(event)
      vim.v.fcs_choice = ""
      M.note_outdated(event)
    end,
  })
  util.with_options({ eventignore = "" }, function()
    vim.cmd("silent! checktime " .. buffer)
  end)
  api.nvim_del_autocmd(listener)
  return vim.b.misar_outdated == true
end

---@param request misar.wire.EditorRequest.save
---@return misar.wire.Edited
function M.save_unless_outdated(request)
  if not api.nvim_buf_is_loaded(request.buffer) or is_clean(request.buffer) then
    return { stale = false }
  end
  return buf.inside(request.buffer, function()
    if is_outdated() then
      return { stale = true }
    end
    adopt()
    return { stale = false, save_error = M.save() }
  end)
end

---@param request misar.wire.EditorRequest.swap
function M.set_swap(request)
  for _, buffer in ipairs(request.buffers) do
    if api.nvim_buf_is_loaded(buffer) then
      unprompted(("call setbufvar(%d, '&swapfile', %d)"):format(buffer, request.wanted and 1 or 0))
    end
  end
end

---@param request { buffer: integer }
function M.forget(request)
  local buffer = request.buffer
  if not api.nvim_buf_is_valid(buffer) or vim.bo[buffer].modified then
    return
  end
  -- Deleting a buffer would close its windows.
  for _, window in ipairs(fn.win_findbuf(buffer)) do
    local alternate = win.inside(window, function()
      return fn.bufnr("#")
    end)
    if alternate ~= buffer and fn.buflisted(alternate) == 1 then
      win.put(window, alternate)
    else
      fn.win_execute(window, "keepalt enew")
    end
  end
  vim.cmd("silent! bwipeout " .. buffer)
end

---@param request misar.wire.EditorRequest.follow
function M.rename(request)
  for _, other in ipairs(api.nvim_list_bufs()) do
    if buf.file(other) == request.to then
      M.forget({ buffer = other })
    end
  end
  buf.inside(request.buffer, function()
    unprompted("keepalt file " .. fn.fnameescape(fn.fnamemodify(request.to, ":.")))
    adopt()
    if not vim.bo.modified then
      local is_detected = vim.bo.bomb or util.matches(vim.bo.fileencoding, tables.patterns.detected_encoding)
      reread_here(not is_detected and vim.bo.fileencoding or nil)
    end
  end)
end

---@param path string
---@return integer? # the file's loaded buffer
function M.loaded(path)
  return vim.iter(api.nvim_list_bufs()):find(function(buffer)
    return api.nvim_buf_is_loaded(buffer) and fn.resolve(buf.file(buffer) or "") == path
  end)
end

---@param path string
---@return integer buffer
function M.load(path)
  local buffer = M.loaded(path) or fn.bufadd(fn.fnamemodify(path, ":."))
  if api.nvim_buf_is_loaded(buffer) then
    return buffer
  end
  local directory = fn.getcwd()
  local ok, failure = pcall(unprompted, ("call bufload(%d)"):format(buffer))
  buf.stay_in(directory, buffer)
  if not ok and not api.nvim_buf_is_loaded(buffer) then
    error("cannot load it: " .. util.reason(failure), 0)
  end
  swap.notice(buffer)
  return buffer
end

return M
