-- The host's state as last reported, so that status lines cost no RPC.
local tables = require("misar.tables")
local util = require("misar.util")

local M = {
  ---@type misar.Status
  current = vim.deepcopy(tables.status) --[[@as misar.Status]],
  ---The one on screen.
  ---@type integer?
  question = nil,
  chat = "",
}

local submitted = 0
---What has been sent, by number, until the host has stored it.
---@type table<integer, string>
local unstored = {}

---A fault in the user's handler must not cost the rest of a frame.
---@param event string
---@param data any
function M.fire(event, data)
  local ok, failure = pcall(vim.api.nvim_exec_autocmds, "User", { pattern = event, data = data, modeline = false })
  if not ok then
    util.echo(event .. ": " .. util.reason(failure), "error")
  end
end

---@param status misar.Status
local function become(status)
  if not vim.deep_equal(status, M.current) then
    M.current = status
    M.fire("MisarStatus", status)
    -- This only marks status lines for redrawing; :redrawstatus would wipe a message or prompt.
    vim.cmd("noautocmd let &g:statusline = &g:statusline")
  end
end

---@param text string
function M.count_submission(text)
  submitted = submitted + 1
  unstored[submitted] = text
  become(vim.tbl_extend("force", M.current, { state = M.question and "waiting" or "running" }))
end

---@param report misar.wire.Status
function M.update(report)
  M.question = report.question
  M.chat = report.chat ~= "" and report.chat or M.chat
  for number in pairs(unstored) do
    if number <= report.submitted and not vim.list_contains(report.unstored, number) then
      unstored[number] = nil
    end
  end
  become({
    -- A report can cross a submission on the wire.
    state = report.state == "idle" and report.submitted < submitted and "running" or report.state,
    mode = report.mode,
    model = report.model,
    tokens = report.tokens,
    cached = report.cached,
    cost = report.cost,
    running = report.running,
    waiting = report.waiting,
    unreviewed = report.unreviewed,
    chat = report.chat,
  })
end

---@param give_back fun(text: string) # gets what the host had not stored, the newest first
function M.host_gone(give_back)
  for number = submitted, 1, -1 do
    if unstored[number] then
      give_back(unstored[number])
    end
  end
  submitted = 0
  unstored = {}
  M.question = nil
  become(vim.tbl_extend("force", M.current, { state = "idle", running = 0, waiting = 0 }))
end

return M
