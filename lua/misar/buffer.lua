-- Questions about a buffer, and the way into one that the user is not in.
local util = require("misar.util")

local api, fn = vim.api, vim.fn

local M = {}

---@param buffer integer
---@return string? # its file, if it is an ordinary buffer with one
function M.file(buffer)
  local name = fn.bufname(buffer)
  if name ~= "" and not name:find("^[%w_]+://") and fn.getbufvar(buffer, "&buftype") == "" then
    return fn.expand("#" .. buffer .. ":p", true) --[[@as string]]
  end
end

---One empty line and no line at all look alike, except in size.
---@param buffer integer
---@return boolean
function M.is_empty(buffer)
  return api.nvim_buf_line_count(buffer) == 1
    and api.nvim_buf_get_lines(buffer, 0, 1, true)[1] == ""
    and api.nvim_buf_call(buffer, function()
      return fn.wordcount().chars == 0 or fn.line2byte(1) == -1 and fn.getfsize(fn.expand("%")) <= 0
    end)
end

---@param buffer integer
---@return boolean
local function has_strayed(buffer)
  local file = M.file(buffer)
  return file ~= nil and file ~= api.nvim_buf_get_name(buffer)
end

---An autocommand may have changed the directory for a buffer that the user is not in. Buffers' names are then left
---relative to that one, and :write would go to the wrong file.
---@param directory string
---@param buffer integer
function M.stay_in(directory, buffer)
  if fn.getcwd() ~= directory or has_strayed(buffer) or has_strayed(api.nvim_get_current_buf()) then
    util.with_options({ eventignore = "all" }, function()
      fn.chdir(directory)
    end)
  end
end

---Runs `action` in the buffer, shown or not.
---@param buffer integer
---@param action fun(): any
---@return any
function M.inside(buffer, action)
  local directory = buffer ~= api.nvim_get_current_buf() and vim.bo[buffer].buftype == "" and fn.getcwd()
  return util.finally(function()
    return util.within(api.nvim_buf_call, buffer, action)
  end, function()
    if directory then
      M.stay_in(directory, buffer)
    end
  end)
end

---@param buffer integer
function M.wipe(buffer)
  vim.cmd("silent! bwipeout! " .. buffer)
end

return M
