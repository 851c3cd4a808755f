local M = {}

function M.check()
  vim.health.start("misar")
  if vim.fn.has("nvim-0.10") == 0 then
    return vim.health.error("Misar needs Neovim 0.10 or later.")
  end
  local report = { info = vim.health.ok, warning = vim.health.warn, error = vim.health.error }
  for _, finding in ipairs(vim.fn["misar#host#examine"]()) do
    report[finding.level](finding.text)
  end
end

return M
