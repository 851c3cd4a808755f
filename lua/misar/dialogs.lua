-- Questions that take more than a key. Those that block wait for the batch to return first.
local channel = require("misar.channel")
local tables = require("misar.tables")

local M = {}

---@param op misar.wire.Op.pick
function M.pick(op)
  ---@param _? string
  ---@param index? integer
  local function answer(_, index)
    channel.notify({ type = "picked", question = op.question, choice = index and index - 1 })
  end
  vim.schedule(function()
    vim.cmd.redraw()
    if not pcall(vim.ui.select, op.items, { prompt = op.title, kind = "misar" }, answer) then
      answer()
    end
  end)
end

---@param op misar.wire.Op.enter
function M.enter(op)
  vim.schedule(function()
    vim.cmd.redraw()
    local ok, text = pcall(op.secret and vim.fn.inputsecret or vim.fn.input, op.title .. ": ")
    channel.notify({ type = "entered", question = op.question, text = ok and text or "" })
    vim.cmd("echo '' | redraw")
  end)
end

---@param op misar.wire.Op.ask_comment
function M.ask_comment(op)
  require("misar.popup").ask(tables.words.comment, function(text)
    channel.notify({ type = "press", question = op.question, key = "comment", comment = text })
  end)
end

---@param op misar.wire.Op.ask_why
function M.ask_why(op)
  require("misar.popup").ask(tables.words.why_not, function(text)
    channel.notify({ type = "press", question = op.question, key = "no_because", comment = text })
  end)
end

return M
