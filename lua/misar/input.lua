-- The chat's input.
local buf = require("misar.buffer")
local channel = require("misar.channel")
local focus = require("misar.focus")
local host = require("misar.host")
local keys = require("misar.keys")
local prompt = require("misar.prompt")
local scratch = require("misar.scratch")
local tables = require("misar.tables")
local transcript = require("misar.transcript")
local util = require("misar.util")
local win = require("misar.window")

local api, fn = vim.api, vim.fn
local hints, layout = tables.hints, tables.layout

local M = {}

local namespace = api.nvim_create_namespace("misar.hint")
local on = util.group("misar_input")
local buffer = -1
---A selection that waits for the next message.
---@type misar.Focus?
local waiting

---Shows the placeholder or the waiting selection.
---@param lines string[]
local function show_hint(lines)
  local about = waiting and focus.describe(waiting)
  local hint = about and hints.about:format(about)
  if #lines == 1 and lines[1] == "" then
    hint = about and hints.placeholder_about:format(about) or hints.placeholder
  end
  api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  if hint then
    local options = { virt_text = { { hint, "Comment" } }, virt_text_pos = lines[1] == "" and "overlay" or "eol" }
    api.nvim_buf_set_extmark(buffer, namespace, 0, 0, options)
  end
end

---@param window integer
---@return integer # the height that its text last called for
function M.height(window)
  return vim.w[window].misar_height or layout.input_lowest
end

---@param window integer
---@param lines string[]
local function fit(window, lines)
  local rows = 0
  for _, line in ipairs(lines) do
    rows = rows + 1 + math.floor(fn.strdisplaywidth(line) / math.max(1, api.nvim_win_get_width(window) - 1))
  end
  local height = math.min(layout.input_highest, math.max(layout.input_lowest, rows))
  if height ~= M.height(window) and fn.winnr("$") > 1 then
    vim.w[window].misar_height = height
    win.inside(window, function()
      vim.cmd.resize(height)
      fn.winrestview({ topline = 1, skipcol = 0 })
    end)
  end
end

local function refresh()
  local lines = fn.getbufline(M.buffer(), 1, layout.input_highest)
  show_hint(lines)
  for _, window in ipairs(fn.win_findbuf(buffer)) do
    fit(window, lines)
  end
end

---@return integer?
function M.existing()
  return api.nvim_buf_is_loaded(buffer) and buffer or nil
end

---@return integer
function M.buffer()
  if not M.existing() then
    buffer = scratch.create("misar://input")
    on({ "TextChanged", "TextChangedI", "TextChangedP" }, buffer, refresh)
    buf.inside(buffer, function()
      keys.map(tables.keys.chat)
      prompt.furnish("<Cmd>lua require('misar.input').submit()<CR>", tables.keys.input)
    end)
    refresh()
  end
  return buffer
end

---@return string
function M.text()
  return table.concat(api.nvim_buf_get_lines(M.buffer(), 0, -1, true), "\n")
end

---@param text string
function M.set(text)
  api.nvim_buf_set_lines(M.buffer(), 0, -1, true, vim.split(text, "\n"))
  for _, window in ipairs(fn.win_findbuf(buffer)) do
    win.move_to_end(window)
  end
  refresh()
end

---Gives back text that was not sent, without disturbing what is being typed.
---@param text string
function M.restore(text)
  if M.text() == "" then
    M.set(text)
  else
    api.nvim_buf_set_lines(buffer, 0, 0, true, vim.split(text, "\n"))
    refresh()
  end
end

function M.submit()
  local text = M.text()
  if text:find("%S") and host.submit(text, waiting or focus.gather()) then
    waiting = nil
    M.set("")
    transcript.follow()
  end
end

---@param older boolean
function M.recall(older)
  channel.notify({ type = "recall", older = older, text = M.text() })
end

---@param selected? misar.Focus
function M.attach(selected)
  waiting = selected
  refresh()
end

return M
