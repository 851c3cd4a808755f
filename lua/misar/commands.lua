-- The bodies of the Ex commands, each under its name.
local answers = require("misar.answers")
local chat = require("misar.chat")
local selection = require("misar.selection")
local tables = require("misar.tables")

---@alias misar.Invocation { args: string, mods: string, range: integer, line1: integer, line2: integer }

---@type table<string, fun(command: misar.Invocation)>
local M = { MisarToggle = chat.toggle, MisarStop = require("misar").stop }

---@param command misar.Invocation
---@return misar.Selection?
local function given_range(command)
  return command.range > 0 and selection.of_range(command) or nil
end

---@param command misar.Invocation
function M.Misar(command)
  chat.open(command.args, given_range(command), command.mods)
end

---@param command misar.Invocation
function M.MisarExplore(command)
  chat.open("/explore " .. command.args, given_range(command), command.mods)
end

for _, lens in ipairs(tables.lenses) do
  M["Misar" .. lens.name] = function(command)
    chat.send(lens.command .. " " .. command.args, selection.of_range(command))
  end
end

---@param command misar.Invocation
function M.MisarEdit(command)
  chat.edit(command.args, selection.of_range(command))
end

---@param command misar.Invocation
function M.MisarQuick(command)
  chat.quick(given_range(command))
end

function M.MisarChats()
  chat.send("/chats")
end

function M.MisarReview()
  chat.send("/review")
end

function M.MisarAccept()
  answers.give({ choose = 0 }, "")
end

---@param command misar.Invocation
function M.MisarReject(command)
  answers.give("no", command.args)
end

function M.MisarLog()
  local path, problem = require("misar.host").find()
  if path then
    vim.cmd("botright 15 sview + " .. vim.fn.fnameescape(vim.trim(vim.fn.system({ path, "log-file" }))))
  else
    require("misar.util").echo(tables.host.as_message:format(problem), "error")
  end
end

function M.MisarHealth()
  local lines = {}
  for _, finding in ipairs(require("misar.health").examine()) do
    local text = ("%-8s%s"):format(finding.level == "info" and "ok" or finding.level, finding.text)
    vim.list_extend(lines, vim.split(text, "\n", { trimempty = true }))
  end
  vim.cmd("botright 15 split +buffer\\ " .. require("misar.scratch").create("misar://health", lines))
end

function M.MisarInstall()
  require("misar.install").start()
end

return M
