-- Takes the user to places in files: a path in the chat, the quickfix list, a debugged program's line.
local files = require("misar.files")
local swap = require("misar.swap")
local win = require("misar.window")

local fn = vim.fn

local M = {}

local PAUSE_GROUP = "misar_paused"

---@param line integer
---@param column integer
local function centre_on(line, column)
  fn.cursor(line, column)
  vim.cmd("normal! zvzz")
end

---@param op misar.wire.Op.jump
function M.jump(op)
  win.need_normal_mode()
  -- The user's autocommands for the file may take their time, and must not hold up the batch.
  vim.schedule(function()
    fn.win_gotoid(win.for_files())
    vim.cmd("normal! m'")
    local buffer = files.load(op.path)
    swap.unoffered(function()
      vim.cmd("silent hide buffer " .. buffer)
    end)
    vim.bo.buflisted = true
    centre_on(op.line, op.column)
  end)
end

---@param op misar.wire.Op.set_quickfix
function M.set_quickfix(op)
  local items = vim.tbl_map(function(item)
    return { filename = fn.fnamemodify(item.file, ":."), lnum = item.line, text = item.text }
  end, op.items)
  fn.setqflist({}, " ", { title = op.title, items = items, nr = "$" })
end

function M.open_quickfix()
  win.need_normal_mode()
  fn.win_gotoid(win.for_files())
  vim.cmd("belowright copen")
end

---Marks the line that a debugged program is stopped at, and shows it unless the user is working in that window.
---@param at? misar.wire.Location
function M.show_pause(at)
  fn.sign_unplace(PAUSE_GROUP)
  if not at then
    return
  end
  local buffer = files.load(at.file)
  fn.sign_define("MisarPaused", { text = "=>", texthl = "MisarRunning", linehl = "MisarPaused" })
  fn.sign_place(0, PAUSE_GROUP, "MisarPaused", buffer, { lnum = at.line, priority = 50 })
  local window = win.showing(buffer) or win.editing()
  if window and window ~= vim.api.nvim_get_current_win() then
    win.put(window, buffer)
    win.inside(window, function()
      centre_on(at.line, 1)
    end)
  end
end

return M
