-- What the commands and the public API do.
local focus = require("misar.focus")
local host = require("misar.host")
local input = require("misar.input")
local panel = require("misar.panel")
local status = require("misar.status")

local M = {}

---@param text string
---@param context misar.Focus
---@return boolean sent
local function submit(text, context)
  local sent = host.start() and host.notify({ type = "submit", text = text, focus = context })
  if sent then
    status.count_submission()
  end
  return sent
end

---@type misar.Focus? # a selection that waits for the input's next message
local pending

function M.submit_input()
  local text = input.text()
  if text:find("%S") and submit(text, pending or focus.gather({})) then
    pending = nil
    input.set("")
    input.label(nil)
    panel.follow()
  end
end

---@param mods string # command modifiers, such as "vertical"
---@param selection table
function M.open(mods, selection)
  pending = selection.kind and focus.gather(selection) or nil
  panel.open(mods, true)
  input.label(pending and focus.describe(pending))
  host.start()
end

function M.toggle()
  if not panel.close() then
    M.open("", {})
  end
end

---@param text string
---@param selection table
---@param mods string
function M.send(text, selection, mods)
  local context = focus.gather(selection)
  panel.open(mods, false)
  panel.follow()
  if not submit(text, context) then
    input.restore(text)
  end
end

---@param instruction string
---@param selection table
function M.edit(instruction, selection)
  local context = focus.gather(selection, true)
  local function start(text)
    if submit("/inline-edit " .. text, context) and not panel.is_visible() then
      require("misar.message").echo("Misar is editing " .. focus.describe(context), "info")
    end
  end
  if instruction ~= "" then
    start(instruction)
  elseif host.start() then
    require("misar.popup").ask("Edit " .. focus.describe(context), start)
  end
end

---@param selection table
function M.quick(selection)
  local context = focus.gather(selection)
  if host.start() then
    require("misar.popup").ask(context.selection and "Misar: " .. focus.describe(context) or "Misar", function(text)
      panel.open("", false)
      submit(text, context)
    end)
  end
end

function M.stop()
  host.notify({ type = "stop" })
end

---@return misar.Status
function M.status()
  return status.current
end

---@param key any
---@param comment string
function M.answer(key, comment)
  if status.question then
    host.notify({ type = "press", question = status.question, key = key, comment = comment })
  else
    require("misar.message").echo("Misar is not asking anything.", "info")
  end
end

function M.log()
  local path, problem = host.find()
  if not path then
    return require("misar.message").echo("Misar: " .. problem, "error")
  end
  local file = vim.trim(vim.system({ path, "log-file" }):wait().stdout or "")
  vim.cmd("botright 15 sview + " .. vim.fn.fnameescape(file))
end

return M
