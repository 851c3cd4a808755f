local host = require("misar.host")

local M = {}

function M.check()
  vim.health.start("misar")
  if vim.fn.has("nvim-0.10") == 0 then
    return vim.health.error("Misar needs Neovim 0.10 or later.")
  end
  local path, problem = host.find()
  if not path then
    return vim.health.error(problem or "")
  end
  local version = vim.trim(vim.system({ path, "--version" }):wait().stdout or "")
  if version ~= "misar " .. host.version then
    local advice = "Run `cargo build --release` in the plugin's folder."
    return vim.health.error(("%s is `%s`, but the plugin is %s."):format(path, version, host.version), advice)
  end
  vim.health.ok(("Host: %s (%s)"):format(path, host.is_running() and "running" or "starts on first use"))
  local options = vim.json.encode(host.editor_options())
  local doctor = vim.system({ path, "doctor", "--json", "--editor-options" }, { stdin = options }):wait()
  local ok, findings = pcall(vim.json.decode, doctor.stdout)
  local report = { info = vim.health.ok, warning = vim.health.warn, error = vim.health.error }
  for _, finding in ipairs(ok and findings or { { level = "error", text = doctor.stderr } }) do
    report[finding.level](finding.text)
  end
end

return M
