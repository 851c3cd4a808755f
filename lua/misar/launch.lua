-- The start-up of an editor that the `misar` binary has opened.
local M = {}

function M.run()
  require("misar.host").launch = { host = vim.env.MISAR_HOST, arguments = vim.env.MISAR_LAUNCH }
  local help = vim.env.MISAR_PLUGIN .. "/doc"
  if vim.fn.filereadable(help .. "/tags") == 0 then
    vim.cmd("silent! helptags " .. vim.fn.fnameescape(help))
  end
  -- No child editor may inherit --yolo.
  for _, name in ipairs({ "MISAR_HOST", "MISAR_LAUNCH", "MISAR_PLUGIN" }) do
    vim.env[name] = nil
  end
  vim.cmd.runtime("plugin/misar.lua")
  vim.api.nvim_create_autocmd("VimEnter", { nested = true, command = "Misar" })
end

return M
