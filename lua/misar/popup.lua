-- Floating windows that the user has called up.
local api = vim.api
local input = require("misar.input")
local scratch = require("misar.scratch")

local M = {}

---@param buffer integer
---@param title string
---@param width integer
---@param height integer
---@return fun() close
local function float(buffer, title, width, height)
  width, height = math.min(width, vim.o.columns - 4), math.min(height, vim.o.lines - 4)
  local origin = api.nvim_get_current_win()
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
  scratch.set_local(window, { wrap = true, linebreak = true, winbar = "" })
  vim.bo[buffer].bufhidden = "wipe"
  local function close()
    if api.nvim_get_current_win() == window and api.nvim_win_is_valid(origin) then
      api.nvim_set_current_win(origin)
    end
    pcall(api.nvim_win_close, window, true)
  end
  for _, keys in ipairs({ "q", "<Esc>", "<C-c>" }) do
    vim.keymap.set("n", keys, close, { buffer = buffer, nowait = true })
  end
  return close
end

---@param title string
---@param on_text fun(text: string)
function M.ask(title, on_text)
  local typing = api.nvim_get_mode().mode:find("^i")
  local close
  local buffer = input.create(nil, function()
    local text = input.text(api.nvim_get_current_buf())
    if text:find("%S") then
      -- Insert mode ends only after this map, and would move the cursor of the window returned to.
      if not typing then
        vim.cmd.stopinsert()
      end
      vim.schedule(function()
        close()
        on_text(text)
      end)
    end
  end)
  close = float(buffer, title, 70, 3)
  vim.bo[buffer].filetype = "misar-input"
  vim.cmd.startinsert()
end

local KEYS = {
  "Input",
  { "Enter", "send; during a run, queue" },
  { "C-j", "new line" },
  { "Up Down", "earlier prompts" },
  { "/ @", "commands and mentions; Tab picks" },
  "Transcript",
  { "Enter", "go to path:line, answer, or unfold" },
  { "Tab", "open or close the fold" },
  { "gy", "yank the code block" },
  { "]] [[", "next and previous message" },
  { "i q", "type a message; hide the chat" },
  "Both, in Normal mode",
  { "C-c", "stop; again to kill the tool" },
}

function M.keys()
  local lines = vim.tbl_map(function(row)
    return type(row) == "string" and " " .. row or ("   %-9s%s"):format(row[1], row[2])
  end, KEYS)
  local buffer, namespace = scratch.create(nil, lines), api.nvim_create_namespace("misar.popup")
  for index, row in ipairs(KEYS) do
    local heading = type(row) == "string"
    local mark = { end_col = heading and #lines[index] or 12, hl_group = heading and "MisarHeading" or "MisarKey" }
    api.nvim_buf_set_extmark(buffer, namespace, index - 1, 0, mark)
  end
  local close = float(buffer, "Misar keys", 48, #lines)
  vim.keymap.set("n", "g?", close, { buffer = buffer })
  api.nvim_create_autocmd("WinLeave", { buffer = buffer, once = true, callback = vim.schedule_wrap(close) })
end

return M
