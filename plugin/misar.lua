-- Defines Neovim's commands, maps and triggers. No module is loaded, and no host started, until first use.
if vim.g.loaded_misar then
  return
end
vim.g.loaded_misar = 1

local RANGED = { nargs = "*", range = true }
local WHOLE_BUFFER = { nargs = "*", range = "%" }
local BARE = { bar = true }
-- By what follows `Misar` in their names.
local COMMANDS = {
  [""] = RANGED,
  Explore = RANGED,
  Edit = RANGED,
  Explain = WHOLE_BUFFER,
  Fix = WHOLE_BUFFER,
  Refactor = WHOLE_BUFFER,
  Tests = WHOLE_BUFFER,
  Quick = { bar = true, range = true },
  Reject = { nargs = "*" },
  Toggle = BARE,
  Chats = BARE,
  Review = BARE,
  Accept = BARE,
  Stop = BARE,
  Log = BARE,
  Health = BARE,
  Install = BARE,
}

if vim.fn.has("nvim-0.10") == 0 then
  for name in pairs(COMMANDS) do
    local refusal = "lua vim.api.nvim_err_writeln(require('misar.tables').words.unsupported)"
    vim.cmd(("command! -nargs=* -range Misar%s %s"):format(name, refusal))
  end
  return
end

---Gives a function that loads a module, and calls one of its functions.
---@param module string
---@param name string
---@param argument? string # in place of the caller's
---@return fun(given: any)
local function lazily(module, name, argument)
  return function(given)
    require("misar." .. module)[name](argument or given)
  end
end

for suffix, shape in pairs(COMMANDS) do
  local name = "Misar" .. suffix
  vim.api.nvim_create_user_command(name, lazily("commands", name), shape)
  vim.keymap.set("n", "<Plug>(" .. name .. ")", "<Cmd>" .. name .. "<CR>")
  if shape.range then
    vim.keymap.set("x", "<Plug>(" .. name .. ")", lazily("selection", "command", name))
  end
end
vim.keymap.set("n", "<Plug>(MisarEditOperator)", "<Cmd>set operatorfunc=v:lua.require'misar.chat'.operate<CR>g@")

vim.keymap.set("i", "<Plug>(MisarAcceptCompletion)", lazily("ghost", "accept", "all"))
vim.keymap.set("i", "<Plug>(MisarAcceptLine)", lazily("ghost", "accept", "line"))
vim.keymap.set("i", "<Plug>(MisarAcceptWord)", lazily("ghost", "accept", "word"))
vim.keymap.set("i", "<Plug>(MisarDismissCompletion)", lazily("ghost", "dismiss"))

local group = vim.api.nvim_create_augroup("misar", { clear = false })
vim.api.nvim_create_autocmd("InsertEnter", { group = group, callback = lazily("ghost", "begin") })
vim.api.nvim_create_autocmd("SessionLoadPost", {
  group = group,
  pattern = "misar://*",
  callback = lazily("scratch", "drop_restored"),
})
vim.api.nvim_create_autocmd("FileChangedShellPost", { group = group, callback = lazily("files", "note_outdated") })
-- A server that finds a file clean says so once, which may be long before the first chat.
vim.api.nvim_create_autocmd("LspAttach", { group = group, once = true, callback = lazily("diagnostics", "listen") })

local options = type(vim.g.misar) == "table" and vim.g.misar or {}
local wants_maps = options.keymaps ~= false and options.keymaps ~= 0
for _, name in ipairs({ "Explain", "Fix", "Refactor", "Tests" }) do
  local keys = "<Leader>m" .. name:sub(1, 1):lower()
  local plugs = { n = "<Plug>(MisarLens" .. name .. ")", x = "<Plug>(Misar" .. name .. ")" }
  vim.keymap.set("n", plugs.n, lazily("chat", "on_definition", name))
  for mode, plug in pairs(plugs) do
    if wants_maps and vim.fn.mapcheck(keys, mode) == "" and vim.fn.hasmapto(plug, mode) == 0 then
      vim.keymap.set(mode, keys, plug, { remap = true })
    end
  end
  vim.cmd(("xmenu 1.900 PopUp.Misar:\\ %s %s"):format(name == "Tests" and "Generate\\ Tests" or name, plugs.x))
end
