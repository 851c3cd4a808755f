-- The keys of a buffer that takes a prompt: the chat's input, or a popup.
local menu = require("misar.menu")
local tables = require("misar.tables")

local fn = vim.fn

local M = {}

local RECALL = "<Cmd>lua require('misar.input').recall(%s)<CR>"

---What each action types, given the keys that submit.
---@type table<misar.tables.PromptAction, fun(submit: string): string>
local ACTIONS = {
  submit = function(submit)
    return submit
  end,
  pick_or_submit = function(submit)
    return menu.has_selection() and "<C-y>" or (menu.is_shown() and "<C-e>" or "") .. submit
  end,
  new_line = function()
    return "<CR>"
  end,
  next_item = function()
    return menu.is_shown() and "<C-n>" or "<Tab>"
  end,
  previous_item = function()
    return menu.is_shown() and "<C-p>" or "<S-Tab>"
  end,
  older = function()
    return menu.is_shown() and "<C-p>" or fn.line(".") == 1 and RECALL:format(true) or "<Up>"
  end,
  newer = function()
    return menu.is_shown() and "<C-n>" or fn.line(".") == fn.line("$") and RECALL:format(false) or "<Down>"
  end,
}

---Makes the current buffer take a prompt.
---@param submit string # the keys that Enter types
---@param own_keys misar.tables.PromptKey[] # besides those of every prompt
function M.furnish(submit, own_keys)
  menu.furnish()
  for key in vim.iter(vim.list_extend(vim.list_slice(tables.keys.prompt), own_keys)) do
    vim.keymap.set(key.mode, key.keys, function()
      return ACTIONS[key.action](submit)
    end, { buffer = true, expr = true })
  end
  vim.bo.textwidth = 0
  vim.bo.filetype = "misar-input"
end

return M
