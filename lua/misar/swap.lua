-- Files that have another editor's swap file. The editor offers recovery only when it reads a file, so a buffer
-- that Misar has loaded is read again once the user opens it.
local buf = require("misar.buffer")
local channel = require("misar.channel")
local util = require("misar.util")

local api, fn = vim.api, vim.fn

local M = {}

local GROUP = "misar_swap"
local on, clear = util.group(GROUP)
local own_moves = 0

---The editor takes the first free name of .swp, .swo and so on, so those before the buffer's own are taken.
---@param buffer integer
---@return { dirty: integer }[]
local function others(buffer)
  local own = fn.swapname(buffer)
  if not own:find("%.sw[a-o]$") then
    return {}
  end
  -- A folder of swap files may hold one for another file of the same name.
  local is_beside = fn.fnamemodify(own, ":p:h") == fn.fnamemodify(fn.resolve(buf.file(buffer) or ""), ":h")
  local is_unambiguous = is_beside or own:find("%", 1, true)
  local found = {}
  for letter in ("bcdefghijklmnop"):gmatch(".") do
    local other = letter > own:sub(-1) and fn.swapinfo(own:sub(1, -2) .. letter) or {}
    if other.fname and (is_unambiguous or other.fname == fn.swapinfo(own).fname) then
      table.insert(found, other)
    end
  end
  return found
end

---Tells the user if the buffer that Misar has just loaded has one.
---@param buffer integer
function M.notice(buffer)
  local found = others(buffer)
  if #found == 0 then
    return
  end
  clear(buffer)
  -- From Lua, the editor's question about the swap file would be an error.
  local offer = "if v:lua.require'misar.swap'.take_offer() | edit | endif"
  api.nvim_create_autocmd("BufWinEnter", { group = GROUP, buffer = buffer, nested = true, command = offer })
  on("BufUnload", buffer, function()
    clear(buffer)
  end)
  local unsaved = vim.iter(found):any(function(other)
    return other.dirty ~= 0
  end)
  channel.notify({ type = "swap_file", path = buf.file(buffer), unsaved = unsaved })
end

---@return boolean # whether the current buffer is to be read again now
function M.take_offer()
  local is_due = own_moves == 0 and not vim.bo.modified and fn.win_gettype() ~= "autocmd"
  if is_due then
    clear(api.nvim_get_current_buf())
  end
  return is_due
end

---@param buffer integer
---@return boolean
function M.is_pending(buffer)
  return #api.nvim_get_autocmds({ group = GROUP, event = "BufWinEnter", buffer = buffer }) > 0
end

---Calls `show`, which puts a buffer in a window. That does not count as the user opening it.
---@param show fun()
function M.unoffered(show)
  own_moves = own_moves + 1
  util.finally(show, function()
    own_moves = own_moves - 1
  end)
end

return M
