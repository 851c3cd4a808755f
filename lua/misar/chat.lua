-- The ways in which a message reaches the chat.
local focus = require("misar.focus")
local host = require("misar.host")
local input = require("misar.input")
local panel = require("misar.panel")
local popup = require("misar.popup")
local selections = require("misar.selection")
local tables = require("misar.tables")
local transcript = require("misar.transcript")
local util = require("misar.util")

local M = {}

---@param text string
---@param about misar.Focus
---@param mods? string
local function send(text, about, mods)
  panel.open({ mods = mods })
  transcript.follow()
  if not host.submit(text, about) then
    input.restore(text)
  end
end

---@param text string
---@param selection? misar.Selection
function M.send(text, selection)
  send(text, focus.gather(selection))
end

---With nothing to send, the cursor goes to the input and the selection waits for the message.
---@param text string
---@param selection? misar.Selection
---@param mods? string
function M.open(text, selection, mods)
  if not util.matches(text, tables.patterns.no_message) then
    return send(text, focus.gather(selection), mods)
  end
  local waiting = selection and focus.gather(selection)
  panel.open({ mods = mods, enter = true })
  input.attach(waiting)
  if text:find("%S") then
    host.submit(text)
  else
    host.start()
  end
end

function M.toggle()
  if vim.fn.mode() == "i" and vim.w.misar_buffer then
    -- Insert mode ends first, or it would end in the user's file.
    vim.api.nvim_feedkeys(vim.keycode("<C-\\><C-n><Cmd>MisarToggle<CR>"), "in", false)
  elseif not panel.close() then
    M.open("")
  end
end

---@param instruction string # asked for if it is blank
---@param selection misar.Selection
function M.edit(instruction, selection)
  if not host.start(true) then
    return
  end
  local about = focus.with_snapshot(selection)
  ---@param text string
  local function submit(text)
    if host.submit("/inline-edit " .. text, about, true) and not panel.is_visible() then
      util.echo(tables.words.editing:format(focus.describe(about)))
    end
  end
  if instruction:find("%S") then
    submit(instruction)
  else
    popup.ask(tables.words.edit_title:format(focus.describe(about)), submit)
  end
end

---The 'operatorfunc' of an inline edit.
---@param kind string
function M.operate(kind)
  M.edit("", selections.of_operator(kind))
end

---@param selection? misar.Selection
function M.quick(selection)
  if host.start() then
    local about = focus.gather(selection)
    popup.ask(selection and "Misar: " .. focus.describe(about) or "Misar", function(text)
      send(text, about)
    end)
  end
end

---Runs a lens on the function or type at the cursor.
---@param name string
function M.on_definition(name)
  local about = focus.gather()
  about.on_definition = true
  for _, lens in ipairs(tables.lenses) do
    if lens.name == name then
      send(lens.command, about)
    end
  end
end

return M
