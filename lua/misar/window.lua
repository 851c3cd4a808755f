-- Window moves that leave the user's cursor and mode alone unless asked.
local buf = require("misar.buffer")
local swap = require("misar.swap")
local util = require("misar.util")

local api, fn = vim.api, vim.fn

local M = {}

---@param window? integer
---@return boolean
local function is_for_editing(window)
  return window ~= nil
    and api.nvim_win_is_valid(window)
    and fn.win_gettype(window) == ""
    and vim.bo[api.nvim_win_get_buf(window)].buftype == ""
end

---The editing window that the user left last.
---@type integer?
local left
local on = util.group("misar_focus")
on("WinLeave", "*", function()
  local window = api.nvim_get_current_win()
  left = is_for_editing(window) and window or left
end)

---@return integer? # the window of this tab in which the user edits, or last did
function M.editing()
  local windows = api.nvim_tabpage_list_wins(0)
  local likeliest = { api.nvim_get_current_win(), vim.list_contains(windows, left) and left or nil }
  return vim.iter(vim.list_extend(likeliest, windows)):find(is_for_editing)
end

---@return integer? # the same, in another tab if this one has none
function M.editing_anywhere()
  return M.editing() or is_for_editing(left) and left or nil
end

---@param buffer? integer
---@return integer? # the first window of this tab that shows it
function M.showing(buffer)
  local window = buffer and fn.bufwinid(buffer) or -1
  return window > 0 and window or nil
end

---@param window integer
---@param action fun(): any
---@return any
function M.inside(window, action)
  return util.within(api.nvim_win_call, window, action)
end

---Runs Ex commands in a window, whether or not they fail.
---@param window integer
---@param commands string[]
function M.attempt(window, commands)
  vim.call("win_execute", window, commands, "silent!")
end

---The cursor stays, unless the command makes a tab.
---@param parent integer
---@param command string
---@return integer window
function M.split(parent, command)
  ---@return integer
  local function split()
    vim.cmd("silent noautocmd keepalt " .. command)
    if vim.wo.diff then
      vim.cmd.diffoff()
    end
    M.set_options(0, { winfixbuf = false })
    return api.nvim_get_current_win()
  end
  return command:find("%f[%w]tab%f[%W]") and split() or M.inside(parent, split)
end

---@param window integer
---@param options table<string, any>
function M.set_options(window, options)
  for name, value in pairs(options) do
    pcall(api.nvim_set_option_value, name, value, { win = window, scope = "local" })
  end
end

---@param window integer
---@param buffer integer
function M.put(window, buffer)
  local directory = fn.getcwd()
  swap.unoffered(function()
    fn.win_execute(window, "keepalt keepjumps hide buffer " .. buffer)
  end)
  if window ~= api.nvim_get_current_win() and fn.getbufvar(buffer, "&buftype") == "" then
    buf.stay_in(directory, buffer)
  end
end

---@param window integer
---@return boolean is_closed
function M.close(window)
  pcall(api.nvim_win_hide, window)
  return not api.nvim_win_is_valid(window)
end

---@return integer # a window to show files in, made if the tab has none
function M.for_files()
  local window = M.editing()
  if not window then
    window = M.split(api.nvim_get_current_win(), "topleft vertical split")
    fn.win_execute(window, "keepalt hide enew | setlocal nowinfixwidth nowinfixheight")
  end
  return window
end

---@param window integer
function M.move_to_end(window)
  M.inside(window, function()
    local last = api.nvim_buf_line_count(0)
    fn.cursor(last, fn.col({ last, "$" }))
    -- This makes a window scroll that is not the current one.
    fn.winline()
  end)
end

function M.start_typing()
  vim.cmd.startinsert({ bang = fn.col(".") >= fn.col("$") - 1 })
end

---The host tries an operation again later if it fails with this.
function M.need_freedom()
  if fn.getcmdwintype() ~= "" then
    error("E11: the command-line window is open", 0)
  end
end

---Insert mode must end in the window where it began: elsewhere, its end would reformat and autosave the user's file.
function M.need_normal_mode()
  if fn.mode():find("[iR]") then
    vim.cmd.stopinsert()
    error("E11: Insert mode has yet to end", 0)
  end
end

return M
