-- What :checkhealth and :MisarHealth report.
local tables = require("misar.tables")

local M = {}

---@return { level: string, text: string }[]
function M.examine()
  local host = require("misar.host")
  local path, problem = host.find()
  if not path then
    return { { level = "error", text = problem } }
  end
  local version = vim.trim(vim.fn.system({ path, "--version" }))
  if version ~= "misar " .. tables.version then
    return { { level = "error", text = tables.host.mismatch:format(path, version, tables.version, host.remedy) } }
  end
  local report = vim.fn.system({ path, "editor-health" }, host.encoded_options())
  local findings = vim.startswith(report, "[") and vim.json.decode(report) or { { level = "error", text = report } }
  local state = require("misar.channel").is_open() and tables.host.running or tables.host.not_running
  return vim.list_extend({ { level = "info", text = state:format(path) } }, findings)
end

function M.check()
  vim.health.start("misar")
  if vim.fn.has("nvim-0.10") == 0 then
    return vim.health.error(tables.words.unsupported)
  end
  local report = { info = vim.health.ok, warning = vim.health.warn, error = vim.health.error }
  for _, finding in ipairs(M.examine()) do
    report[finding.level](finding.text)
  end
end

return M
