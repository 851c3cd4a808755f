-- The completion menu of a buffer that takes a prompt. The host finds and ranks the items.
local channel = require("misar.channel")
local tables = require("misar.tables")
local util = require("misar.util")

local fn = vim.fn

local M = {}

local OWN_ITEM = "misar"
local NOTHING_TO_OFFER = -3

local on = util.group("misar_menu")
---@type string[]
local picks = {}
---@type misar.wire.MenuItem[]
local offered = {}

---@return boolean
function M.is_shown()
  return fn.pumvisible() == 1
end

---@return boolean
function M.has_selection()
  return fn.complete_info({ "selected" }).selected >= 0
end

---A line break stands for all earlier lines.
---@return string
local function before_cursor()
  return (fn.line(".") > 1 and ".\n" or "") .. fn.getline("."):sub(1, fn.col(".") - 1)
end

local function request()
  local text = before_cursor()
  local is_wanted = util.matches(text, tables.patterns.menu) or M.is_shown()
  -- Showing a menu, or picking from it, changes the text in the editor's eyes too.
  local is_settled = M.has_selection() or vim.b.misar_menu_for == text
  if is_wanted and not is_settled and util.is_on(vim.b.misar_menu) then
    channel.notify({ type = "complete", text = text })
  end
  vim.b.misar_menu_for = is_settled and text
end

---Gives the current buffer a menu.
function M.furnish()
  vim.bo.omnifunc = "v:lua.require'misar.menu'.omnifunc"
  -- A word that the editor suggests by itself would take the Enter that sends.
  if fn.exists("+autocomplete") == 1 then
    vim.cmd("setlocal noautocomplete")
  end
  local buffer = vim.api.nvim_get_current_buf()
  on({ "TextChangedI", "TextChangedP" }, buffer, request)
  on("CompleteDone", buffer, function()
    if vim.v.completed_item.user_data == OWN_ITEM then
      table.insert(picks, vim.v.completed_item.word)
    end
  end)
end

---@return string[] # the words that have been picked since this was last asked
function M.take_picks()
  local taken = picks
  picks = {}
  return taken
end

---`equal` keeps the editor from filtering by prefix what the host has matched fuzzily.
---@param items misar.wire.MenuItem[]
---@return table[]
local function completions(items)
  return vim.tbl_map(function(item)
    return { word = item.word, menu = item.menu, equal = 1, dup = 1, user_data = OWN_ITEM }
  end, items)
end

---@param op misar.wire.Op.menu
function M.show(op)
  local is_current = vim.bo.filetype == "misar-input" and fn.mode() == "i" and before_cursor() == op.text
  if is_current and (#op.items > 0 or M.is_shown()) then
    local completeopt = vim.go.completeopt
    vim.cmd("noautocmd setglobal completeopt=menuone,noselect")
    util.finally(function()
      fn.complete(fn.col(".") - op.replaces, completions(op.items))
    end, function()
      vim.cmd("noautocmd setglobal completeopt=" .. completeopt)
    end)
    vim.b.misar_menu_for = op.text
  end
end

---@param find_start 0|1
---@return integer|table[]
function M.omnifunc(find_start)
  if find_start == 0 then
    return completions(offered)
  end
  local menu = channel.request({ type = "complete", text = before_cursor() })
  offered = type(menu) == "table" and menu.items or {}
  return #offered == 0 and NOTHING_TO_OFFER or fn.col(".") - 1 - menu.replaces
end

return M
