-- The chat's two windows: the transcript, and the input below it.
local api = vim.api
local focus = require("misar.focus")
local input = require("misar.input")
local scratch = require("misar.scratch")
local transcript = require("misar.transcript")

local M = {}

local bar = " "
---@type misar.Map[]
local answer_keys = {}

local plain = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  foldcolumn = "0",
  statuscolumn = " ",
  colorcolumn = "",
  cursorline = false,
  cursorcolumn = false,
  list = false,
  spell = false,
  diff = false,
  scrollbind = false,
  cursorbind = false,
  wrap = true,
  linebreak = true,
  breakindent = true,
  smoothscroll = true,
  scrolloff = 0,
  winfixwidth = true,
  fillchars = "eob: ,fold: ,lastline: ",
}

---@param buffer? integer
---@return integer? # its window in this tab
local function window_of(buffer)
  local window = buffer and vim.fn.bufwinid(buffer) or -1
  return window ~= -1 and window or nil
end

---@return boolean
function M.is_visible()
  return window_of(transcript.existing()) ~= nil
end

---Gives a chat buffer its own keys, and those that both have.
---@param buffer integer
---@param maps { [1]: string, [2]: string|function, [3]: string }[]
function M.map(buffer, maps)
  maps[#maps + 1] = { "<C-c>", "<Cmd>MisarStop<CR>", "stop the run" }
  maps[#maps + 1] = { "g?", "<Cmd>lua require('misar.popup').keys()<CR>", "show the keys" }
  for _, map in ipairs(maps) do
    vim.keymap.set("n", map[1], map[2], { buffer = buffer, desc = "Misar: " .. map[3], nowait = true })
  end
  if #answer_keys > 0 then
    require("misar.keys").bind(buffer, answer_keys)
  end
end

---@param maps misar.Map[]
function M.set_answer_keys(maps)
  answer_keys = maps
  for _, buffer in pairs({ transcript.existing(), input.existing() }) do
    require("misar.keys").bind(buffer, maps)
  end
end

---@param text string
function M.set_bar(text)
  bar = text
  for _, window in ipairs(transcript.windows()) do
    scratch.set_local(window, { winbar = bar })
  end
end

function M.follow()
  vim.iter(transcript.windows()):each(transcript.scroll_to_end)
end

---Splits `parent` without moving the cursor, unless the command makes a tab.
---@param parent integer
---@param command string
---@return integer
function M.split(parent, command)
  local made
  local function make()
    vim.cmd("noautocmd keepalt " .. command)
    made = api.nvim_get_current_win()
    if vim.wo.diff then
      vim.cmd("diffoff")
    end
    vim.wo.winfixbuf = false
  end
  if command:find("tab") then
    make()
  else
    local ok, err = unpack(api.nvim_win_call(parent, function()
      return { pcall(make) }
    end))
    assert(ok, err)
  end
  return made
end

---@param window integer
---@param buffer integer
---@param options table
local function furnish(window, buffer, options)
  api.nvim_win_set_buf(window, buffer)
  scratch.set_local(window, vim.tbl_extend("force", plain, options))
  vim.w[window].misar_buffer = buffer
end

---A window to show files in, made if the tab has none.
---@return integer
function M.editing_window()
  local window = focus.window()
  if not window then
    window = M.split(api.nvim_get_current_win(), "topleft vertical split")
    api.nvim_win_set_buf(window, api.nvim_create_buf(true, false))
    scratch.set_local(window, { winfixwidth = false, winfixheight = false })
  end
  return window
end

---@return boolean # whether it was open
function M.close()
  local windows = { window_of(input.existing()), window_of(transcript.existing()) }
  if next(windows) and vim.bo.filetype == "misar-input" then
    vim.cmd.stopinsert()
  end
  for _, window in pairs(windows) do
    if not pcall(api.nvim_win_close, window, false) and api.nvim_win_is_valid(window) then
      vim.w[window].misar_buffer = nil
      api.nvim_win_set_buf(window, api.nvim_create_buf(true, false))
    end
  end
  return next(windows) ~= nil
end

local group = api.nvim_create_augroup("misar.panel", {})

api.nvim_create_autocmd("WinClosed", {
  group = group,
  desc = "Half a chat is of no use, unless the user has kept it as the only window",
  callback = function(event)
    if vim.w[tonumber(event.match)].misar_buffer then
      vim.schedule(function()
        local whole = M.is_visible() and window_of(input.existing())
        if not whole and vim.fn.winnr("$") > 1 then
          M.close()
        end
      end)
    end
  end,
})

api.nvim_create_autocmd("BufWinEnter", {
  group = group,
  desc = "A file that is opened from the chat belongs in an editing window",
  callback = function(event)
    local window, own = api.nvim_get_current_win(), vim.w.misar_buffer
    if own and own ~= event.buf then
      vim.schedule(function()
        if
          api.nvim_win_is_valid(window)
          and api.nvim_buf_is_loaded(own)
          and api.nvim_win_get_buf(window) == event.buf
        then
          local cursor = api.nvim_win_get_cursor(window)
          api.nvim_win_call(window, function()
            vim.cmd("hide keepalt buffer " .. own)
          end)
          api.nvim_set_current_win(M.editing_window())
          vim.cmd("hide buffer " .. event.buf)
          pcall(api.nvim_win_set_cursor, 0, cursor)
        end
      end)
    end
  end,
})

---@param mods string # command modifiers; they place the chat anew
---@param enter boolean
function M.open(mods, enter)
  if vim.fn.getcmdwintype() ~= "" then
    return
  end
  local placed = mods:find("tab") or mods:find("vert") or mods:find("horiz") or mods:find("left") or mods:find("right")
  if placed and not mods:find("tab") then
    M.close()
  end
  local above, below = window_of(transcript.existing()), window_of(input.existing())
  if not above or placed then
    local width = math.max(40, math.min(100, math.floor(vim.o.columns * 0.42)))
    local command = placed and mods .. " split"
      or below and "aboveleft split"
      or ("botright vertical %d split"):format(width)
    below = not placed and below or nil
    above = M.split(below or api.nvim_get_current_win(), command)
    furnish(above, transcript.buffer(), {
      winbar = bar,
      winfixheight = false,
      statusline = "%#WinSeparator#%{repeat('─', winwidth(0))}",
      foldmethod = "manual",
      foldenable = true,
      foldlevel = 0,
      foldminlines = 1,
      foldtext = "",
      conceallevel = 2,
      concealcursor = "nc",
      winhighlight = "Folded:None",
    })
    transcript.adopt(above)
  end
  if not below then
    below = M.split(above, "belowright 3 split")
    local hints = " Enter send · C-j new line · g? keys"
    furnish(
      below,
      input.buffer(),
      { winbar = "", winfixheight = true, foldenable = false, conceallevel = 0, statusline = hints }
    )
  end
  api.nvim_win_set_height(below, vim.w[below].misar_height or 3)
  if enter then
    api.nvim_set_current_win(below)
    vim.cmd("startinsert!")
  end
end

return M
