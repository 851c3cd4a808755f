-- The host's state as last reported, so that status lines cost no RPC.
local M = {}

---@class misar.Status
---@field state "idle"|"running"|"waiting"
---@field mode string
---@field model string
---@field tokens integer # the size of the last request and its reply
---@field cost? number # nil while the price is unknown

---@type misar.Status
M.current = { state = "idle", mode = "default", model = "", tokens = 0 }

---@type integer? # the question on screen
M.question = nil

---@type string?
M.chat = nil

local submitted = 0

---@param event string
---@param data table
function M.fire(event, data)
  local ok, err = pcall(vim.api.nvim_exec_autocmds, "User", { pattern = event, data = data, modeline = false })
  if not ok then
    vim.schedule(function()
      vim.notify(tostring(err), vim.log.levels.ERROR)
    end)
  end
end

---@param changes table
local function change(changes)
  local status = vim.tbl_extend("force", M.current, changes)
  if not vim.deep_equal(status, M.current) then
    M.current = status
    M.fire("MisarStatus", status)
    vim.cmd("redrawstatus!")
  end
end

function M.count_submission()
  submitted = submitted + 1
  change({ state = M.question and "waiting" or "running" })
end

---@param report { state: string, mode: string, model: string, tokens: integer, chat: string, question?: integer, submitted: integer }
function M.update(report)
  M.question, M.chat = report.question, report.chat ~= "" and report.chat or M.chat
  -- A report can cross a submission on the wire.
  local state = report.state == "idle" and report.submitted < submitted and "running" or report.state
  change({ state = state, mode = report.mode, model = report.model, tokens = report.tokens })
end

function M.host_gone()
  submitted, M.question = 0, nil
  change({ state = "idle" })
end

return M
