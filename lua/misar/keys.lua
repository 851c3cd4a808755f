-- What the keys of Misar's own buffers do. The tables say which keys those are.
local channel = require("misar.channel")
local tables = require("misar.tables")

local fn = vim.fn

local M = {}

---@param kind "activate"|"yank"
local function report_cursor(kind)
  channel.notify({ type = kind, row = fn.line(".") - 1, column = fn.col(".") - 1 })
end

---@type table<misar.tables.Action, string|fun()>
local ACTIONS = {
  stop = "<Cmd>MisarStop<CR>",
  type = "<Cmd>Misar<CR>",
  hide = "<Cmd>MisarToggle<CR>",
  toggle_fold = "<Cmd>silent! normal! za<CR>",
  activate = function()
    report_cursor("activate")
  end,
  yank = function()
    report_cursor("yank")
  end,
  next_message = function()
    fn.search(tables.patterns.message, "W")
  end,
  previous_message = function()
    fn.search(tables.patterns.message, "bW")
  end,
  help = function()
    require("misar.popup").help()
  end,
  close_popup = function()
    require("misar.popup").close()
  end,
  close_comparison = function()
    require("misar.comparison").close()
  end,
}

---@param keys misar.tables.NormalKey[] # for the current buffer
function M.map(keys)
  for _, key in ipairs(keys) do
    vim.keymap.set("n", key.keys, ACTIONS[key.action], { buffer = true, nowait = true, desc = key.description })
  end
end

---Removes the default maps, and no map of the user's.
function M.remove_defaults()
  for _, lens in ipairs(tables.lenses) do
    for mode, plug in pairs({ x = "<Plug>(Misar%s)", n = "<Plug>(MisarLens%s)" }) do
      if fn.maparg(lens.keys, mode) == plug:format(lens.name) then
        pcall(vim.keymap.del, mode, lens.keys)
      end
    end
  end
end

return M
