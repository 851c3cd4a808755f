-- Small floats that the user has called up.
local keys = require("misar.keys")
local prompt = require("misar.prompt")
local scratch = require("misar.scratch")
local tables = require("misar.tables")
local win = require("misar.window")

local api, fn = vim.api, vim.fn

local M = {}

---@param buffer integer
---@param title string
---@param width integer
---@param height integer
local function open(buffer, title, width, height)
  vim.b[buffer].misar_origin = { window = api.nvim_get_current_win(), typing = fn.mode() == "i" }
  width = math.min(width, vim.o.columns - 4)
  height = math.min(height, vim.o.lines - 4)
  local window = api.nvim_open_win(buffer, true, {
    relative = "editor",
    row = math.floor((vim.o.lines - height) / 3),
    col = math.floor((vim.o.columns - width) / 2) - 1,
    width = width,
    height = height,
    style = "minimal",
    border = "rounded",
    title = " " .. title .. " ",
  })
  win.set_options(window, tables.windows.popup)
  vim.bo.bufhidden = "wipe"
  keys.map(tables.keys.popup)
end

function M.close()
  local window = api.nvim_get_current_win()
  local origin = vim.b.misar_origin
  fn.win_gotoid(origin.window)
  win.close(window)
  if origin.typing then
    win.start_typing()
  end
end

---@param title string
---@param on_text fun(text: string)
---@param lines? string[] # the text to start from
function M.ask(title, on_text, lines)
  open(scratch.create(""), title, tables.layout.prompt_width, tables.layout.prompt_height)
  api.nvim_buf_set_lines(0, 0, -1, true, lines or {})
  win.move_to_end(api.nvim_get_current_win())
  vim.b.misar_on_text = on_text
  -- Insert mode ends first, or it would move the cursor of the window that is returned to.
  prompt.furnish("<C-\\><C-n><Cmd>lua require('misar.popup').submit()<CR>", {})
  win.start_typing()
end

function M.submit()
  local text = table.concat(api.nvim_buf_get_lines(0, 0, -1, true), "\n")
  local on_text = vim.b.misar_on_text
  M.close()
  if text:find("%S") then
    on_text(text)
  end
end

function M.help()
  local help = tables.help
  open(scratch.create("", help.lines), help.title, tables.layout.help_width, #help.lines)
  for _, colour in ipairs(help.colours) do
    fn.matchadd(colour[1], colour[2])
  end
  keys.map(tables.keys.help)
end

return M
