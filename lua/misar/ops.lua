-- The host's one way in: a batch of operations, each of them plain data.
local api = vim.api
local buffers = require("misar.buffers")
local focus = require("misar.focus")
local host = require("misar.host")
local input = require("misar.input")
local message = require("misar.message")
local panel = require("misar.panel")
local status = require("misar.status")
local transcript = require("misar.transcript")

local M = {}

---@param name string
---@return fun(op: table): any
local function review(name)
  return function(op)
    return require("misar.review")[name](op)
  end
end

---@type table<string, fun(op: table): any>
local ops = {
  buffers = buffers.list,
  lines = buffers.lines,
  reload = buffers.reload,
  edit = buffers.edit,
  rename = buffers.rename,
  forget = buffers.forget,
  quickfix = focus.quickfix,
  last_selection = focus.last_selection,
  splice = transcript.splice,
  toggle_fold = transcript.toggle_fold,
  status = status.update,
  menu = input.show_menu,
  review_load = review("load"),
  review_show = review("show"),
  review_marks = review("marks"),
  review_scroll = review("scroll"),
  review_close = review("close"),
  side_by_side = review("side_by_side"),
}

function ops.diagnostics()
  return focus.diagnostics(nil)
end

function ops.terminal(op)
  return focus.terminal(op.lines)
end

function ops.highlights(op)
  for _, link in ipairs(op.links) do
    api.nvim_set_hl(0, link[1], { link = link[2], default = true })
  end
end

function ops.bar(op)
  panel.set_bar(op.text)
end

function ops.keys(op)
  panel.set_answer_keys(op.keys)
end

function ops.fire(op)
  status.fire(op.event, op.data)
end

function ops.notify(op)
  if not panel.is_visible() then
    message.echo(op.text, op.level)
  end
end

function ops.warn(op)
  message.echo(op.text, "warning")
end

function ops.input(op)
  (op.keep and input.restore or input.set)(op.text)
end

function ops.pick(op)
  -- The stock picker blocks until it is answered, and this batch must return first.
  vim.schedule(function()
    vim.cmd.redraw()
    local function answer(_, index)
      host.notify({ type = "picked", question = op.question, choice = index and index - 1 })
    end
    if not pcall(vim.ui.select, op.items, { prompt = op.title, kind = "misar" }, answer) then
      answer()
    end
  end)
end

function ops.ask_why(op)
  require("misar.popup").ask("Why not? The agent will be told", function(text)
    host.notify({ type = "press", question = op.question, key = "no_because", comment = text })
  end)
end

function ops.jump(op)
  api.nvim_set_current_win(panel.editing_window())
  vim.cmd("normal! m'")
  local buffer = vim.fn.bufadd(vim.fn.fnamemodify(op.path, ":."))
  vim.bo[buffer].buflisted = true
  vim.schedule(function()
    vim.cmd("hide buffer " .. buffer)
    vim.fn.cursor(op.line, op.column)
    vim.cmd("normal! zvzz")
  end)
end

function ops.register(op)
  if #op.lines == 0 then
    return message.echo("Misar: there is no code block here.", "info")
  end
  vim.fn.setreg("0", op.lines, "l")
  vim.fn.setreg('"', op.lines, "l")
  if vim.o.clipboard:find("unnamed") then
    vim.fn.setreg(vim.o.clipboard:find("unnamedplus") and "+" or "*", op.lines, "l")
  end
  message.echo(("Yanked %d line%s of code."):format(#op.lines, #op.lines == 1 and "" or "s"), "info")
end

function ops.set_quickfix(op)
  local items = vim.tbl_map(function(item)
    return { filename = item.file, lnum = item.line, text = item.text }
  end, op.items)
  vim.fn.setqflist({}, " ", { title = op.title, items = items, nr = "$" })
  vim.cmd.stopinsert()
  api.nvim_set_current_win(panel.editing_window())
  vim.cmd("belowright copen")
end

function ops.unmap()
  vim.fn["misar#unmap"]()
end

---@param batch table[]
---@return { done: integer, result?: any, error?: string, busy?: boolean }
function M.run(batch)
  local result
  for index, op in ipairs(batch) do
    local ok
    ok, result = pcall(ops[op.op], op)
    if not ok then
      local cause = tostring(result):gsub("^.-%.lua:%d+: ", ""):match("[^\n]*")
      -- Text is locked during an expression map, and windows are in the command-line window.
      return { done = index - 1, error = cause, busy = (cause:find("E565") or cause:find("E11:")) ~= nil }
    end
  end
  return { done = #batch, result = result }
end

return M
