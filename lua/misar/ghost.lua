-- Inline completions: reports typing, and shows and inserts what the host suggests.
local buf = require("misar.buffer")
local channel = require("misar.channel")
local host = require("misar.host")
local tables = require("misar.tables")
local util = require("misar.util")

local api, fn = vim.api, vim.fn

local M = {}

---@alias misar.Place { buffer: integer, row: integer, before: string, after: string }

local namespace = api.nvim_create_namespace("misar.ghost")
local settings = { enabled = false, keys = false }
local is_in_block = false
---What is left of the suggestion.
local text = ""
---The place that it goes on from.
---@type misar.Place?
local place
---Where it shows, and the keys that are mapped for as long.
---@type { buffer: integer, keys: string[] }?
local drawn

---@return misar.Place
local function here()
  local line = fn.getline(".")
  local row, column = unpack(api.nvim_win_get_cursor(0))
  return {
    buffer = api.nvim_get_current_buf(),
    row = row - 1,
    before = line:sub(1, column),
    after = line:sub(column + 1),
  }
end

---@return boolean
local function is_typing()
  return fn.mode() == "i"
    and fn.pumvisible() == 0
    and not vim.o.paste
    and fn.reg_recording() == ""
    and util.is_on(vim.b.misar_completions)
    and buf.file(api.nvim_get_current_buf()) ~= nil
end

---Takes what has been typed off the suggestion.
---@param now misar.Place
---@return boolean is_any_left
local function advance(now)
  if text == "" or not place or now.buffer ~= place.buffer or now.after ~= place.after or now.row < place.row then
    return false
  end
  local whole = place.before .. text
  local lines = api.nvim_buf_get_lines(0, place.row, now.row, true)
  local typed = table.concat(vim.list_extend(lines, { now.before }), "\n")
  text = vim.startswith(whole, typed) and #typed >= #place.before and whole:sub(#typed + 1) or ""
  place = now
  return text ~= ""
end

---Neovim has a map of its own for Tab, which only matters inside a snippet.
---@param keys string
---@return boolean
local function is_free(keys)
  local map = fn.maparg(keys, "i", false, true)
  return vim.tbl_isempty(map) or vim.startswith(map.desc or "", "vim.snippet") and not vim.snippet.active()
end

---@return string[] mapped
local function map_keys()
  local mapped = {}
  for _, key in ipairs(settings.keys and tables.keys.ghost or {}) do
    if is_free(key.keys) then
      vim.keymap.set("i", key.keys, function()
        -- A key whose suggestion has just gone does its usual job.
        if not M.accept(key.part) then
          api.nvim_feedkeys(vim.keycode(key.keys), "in", false)
        end
      end, { buffer = true, nowait = true, desc = "Misar: accept the completion" })
      table.insert(mapped, key.keys)
    end
  end
  return mapped
end

local function draw()
  local lines = vim.split(text:gsub("\t", (" "):rep(vim.bo.tabstop)), "\n")
  -- Rows below the window cannot be seen.
  local room = fn.winheight(0) - fn.winline() + 1
  if #lines > room then
    lines[room] = tables.words.more_lines:format(lines[room], #lines - room)
  end
  local rows = vim.tbl_map(function(line)
    return { { line, "MisarGhost" } }
  end, vim.list_slice(lines, 1, room))
  local row, column = unpack(api.nvim_win_get_cursor(0))
  local options = { virt_text = table.remove(rows, 1), virt_text_pos = "inline", virt_lines = rows }
  api.nvim_buf_clear_namespace(0, namespace, 0, -1)
  api.nvim_buf_set_extmark(0, namespace, row - 1, column, options)
  drawn = drawn or { buffer = api.nvim_get_current_buf(), keys = map_keys() }
end

local function hide()
  if drawn and api.nvim_buf_is_loaded(drawn.buffer) then
    api.nvim_buf_clear_namespace(drawn.buffer, namespace, 0, -1)
    for _, keys in ipairs(drawn.keys) do
      pcall(vim.keymap.del, "i", keys, { buffer = drawn.buffer })
    end
  end
  text = ""
  drawn = nil
end

function M.dismiss()
  if place then
    hide()
    place = nil
    channel.notify({ report = "left" })
  end
end

local function follow()
  local now = here()
  if not is_typing() then
    M.dismiss()
  elseif vim.deep_equal(now, place) then
    return
  elseif advance(now) then
    draw()
  else
    hide()
    place = now
    local report = { report = "typed", file = buf.file(now.buffer), filetype = vim.bo.filetype }
    channel.notify(vim.tbl_extend("error", report, now))
  end
end

function M.begin()
  -- What is typed into a block is copied to its other lines, which works for one line only.
  is_in_block = fn.visualmode() == "\22" and fn.line("'<") == fn.line(".") and fn.line("'>") > fn.line(".")
  if buf.file(api.nvim_get_current_buf()) and util.is_on(host.option("inlineCompletions")) and host.start_quietly() then
    channel.notify({ report = "inserting" })
  end
end

---@param op misar.wire.Op.completions
function M.configure(op)
  local was_enabled = settings.enabled
  settings = op
  local on = util.group("misar_ghost")
  if not op.enabled then
    return
  end
  on({ "TextChangedI", "TextChangedP", "CursorMovedI", "CompleteDone" }, "*", follow)
  on("BufLeave", "*", M.dismiss)
  -- Ctrl-C does not fire InsertLeave.
  on("ModeChanged", "*", function()
    if fn.mode() ~= "i" then
      M.dismiss()
    end
  end)
  if not was_enabled then
    follow()
  end
end

---@param op misar.wire.Op.suggestion
function M.show(op)
  local typing = op.typing
  local asked = { buffer = typing.buffer, row = typing.row, before = typing.before, after = typing.after }
  if is_typing() and vim.deep_equal(asked, here()) and vim.deep_equal(asked, place) then
    text = is_in_block and op.text:match("[^\n]*") or op.text
    draw()
  end
end

---@return boolean
function M.is_shown()
  return text ~= ""
end

---@param part misar.tables.Part
---@return boolean had_suggestion
function M.accept(part)
  local now = here()
  if not advance(now) then
    hide()
    return false
  end
  local taken = fn.matchstr(text, tables.patterns.parts[part])
  api.nvim_buf_clear_namespace(0, namespace, 0, -1)
  if not taken:find("\n") then
    -- As if typed, so that `.` repeats it.
    fn.feedkeys(fn.substitute(taken, tables.patterns.literal, "\22&", "g"), "in")
    return true
  end
  -- Typing a line break would add indent and comment leaders.
  local lines = vim.split(now.before .. taken, "\n")
  local column = #lines[#lines] + 1
  lines[#lines] = lines[#lines] .. now.after
  fn.setline(now.row + 1, lines[1])
  fn.append(now.row + 1, vim.list_slice(lines, 2))
  fn.cursor(now.row + #lines, column)
  follow()
  return true
end

return M
