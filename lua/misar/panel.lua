-- The chat's two windows: the transcript, and the input below it.
local buf = require("misar.buffer")
local corner = require("misar.notice")
local input = require("misar.input")
local status = require("misar.status")
local tables = require("misar.tables")
local transcript = require("misar.transcript")
local util = require("misar.util")
local win = require("misar.window")

local api, fn = vim.api, vim.fn
local hints, layout = tables.hints, tables.layout

local M = {}

local bar = " "
---Says that a question is open, for as long as the chat is out of view.
local notice = ""
---Says that another chat is asking.
local elsewhere = ""

---@return string # the input's status line
function M.hints()
  if vim.o.paste then
    return hints.pasting
  elseif status.current.state ~= "running" then
    return hints.idle
  end
  local stop = fn.mode() == "i" and hints.stop_while_typing or hints.stop
  return hints.running:format("%@v:lua.require'misar'.stop@" .. stop .. "%X")
end

---@return integer[] # those of this tab, the input first
local function windows()
  local found = { win.showing(input.existing()) }
  found[#found + 1] = win.showing(transcript.existing())
  return found
end

---@param window integer
---@return integer? # the buffer that belongs in it, if it is one of the chat's
local function own_buffer(window)
  return api.nvim_win_is_valid(window) and vim.w[window].misar_buffer or nil
end

---@return boolean
function M.is_visible()
  return win.showing(transcript.existing()) ~= nil
end

---@return boolean
function M.hides_question()
  return notice ~= "" and not M.is_visible()
end

---@return string # "" if no question needs the corner
function M.corner_text()
  return M.hides_question() and notice or elsewhere
end

---@param text string
function M.set_notice(text)
  notice = text
  corner.show(M.corner_text())
end

---@param text string
function M.set_elsewhere(text)
  elsewhere = text
  corner.show(M.corner_text())
end

local function update_notice()
  if notice ~= "" or elsewhere ~= "" then
    corner.show(M.corner_text())
  end
end

---@param text string
function M.set_bar(text)
  bar = text
  for _, window in ipairs(transcript.windows()) do
    win.set_options(window, { winbar = bar })
  end
end

---@param window integer
---@param buffer integer
---@param ... table<string, any> # its options, the weaker first
local function furnish(window, buffer, ...)
  win.put(window, buffer)
  win.set_options(window, vim.tbl_extend("force", tables.windows.chat, ...))
  vim.w[window].misar_buffer = buffer
end

---@return integer
local function width()
  local share = math.min(layout.widest, vim.o.columns * layout.percent / 100)
  return math.floor(math.min(vim.o.columns / 2, math.max(layout.narrowest, share)))
end

---@param how { mods?: string, enter?: boolean } # command modifiers place the chat anew
function M.open(how)
  if fn.getcmdwintype() ~= "" then
    return
  end
  local is_placed = how.mods and util.matches(how.mods, tables.patterns.placing)
  if is_placed and not how.mods:find("tab") then
    M.close()
  end
  local above = not is_placed and win.showing(transcript.existing())
  local below = not is_placed and win.showing(input.existing())
  if not above then
    local place = is_placed and how.mods or below and "aboveleft" or "botright vertical " .. width()
    above = win.split(below or api.nvim_get_current_win(), place .. " split")
    furnish(
      above,
      transcript.buffer(),
      tables.windows.transcript,
      tables.windows.transcript_in_neovim,
      { winbar = bar }
    )
  end
  if not below then
    below = win.split(above, ("belowright %d split"):format(layout.input_lowest))
    furnish(below, input.buffer(), tables.windows.input, { statusline = " %{%v:lua.require'misar.panel'.hints()%}" })
  end
  if not vim.w[above].misar_adopted then
    vim.w[above].misar_adopted = true
    api.nvim_win_set_height(below, input.height(below))
    transcript.adopt(above)
  end
  update_notice()
  if how.enter then
    fn.win_gotoid(below)
    win.move_to_end(below)
    win.start_typing()
  end
end

---@return boolean was_open
function M.close()
  local open = windows()
  if vim.list_contains(open, api.nvim_get_current_win()) then
    vim.cmd.stopinsert()
  end
  for _, window in ipairs(open) do
    fn.setwinvar(window, "misar_buffer", false)
    if not win.close(window) then
      fn.win_execute(window, "hide enew")
    end
  end
  update_notice()
  return #open > 0
end

---Half a chat is of no use, unless the user has kept it as the only window.
local function close_leftover()
  if #windows() < 2 and fn.winnr("$") > 1 and fn.getcmdwintype() == "" then
    M.close()
  end
  update_notice()
end

---@param window integer
---@param chat integer # the transcript's window
---@return boolean
local function is_file_in_chat(window, chat)
  return fn.win_id2win(window) > 0
    and fn.win_screenpos(window)[2] >= fn.win_screenpos(chat)[2]
    and fn.win_gettype(window) == ""
    and buf.file(api.nvim_win_get_buf(window)) ~= nil
end

---A file that is opened from the chat, in its window or a split of it, belongs in an editing window.
---@param window integer
local function move_stray(window)
  local stray = fn.winbufnr(window)
  local cursor = fn.getcurpos(window)
  local own = own_buffer(window)
  local chat = win.showing(transcript.existing())
  local command
  if own and own ~= stray and api.nvim_buf_is_loaded(own) then
    command = "hide buffer"
    win.put(window, own)
  elseif not own and chat and is_file_in_chat(window, chat) then
    command = fn.winwidth(window) == fn.winwidth(chat) and "split | buffer" or "vertical split | buffer"
    if win.close(window) then
      fn.win_execute(chat, "vertical resize " .. width())
    end
  else
    return
  end
  fn.win_gotoid(win.for_files())
  vim.cmd(("silent %s %d"):format(command, stray))
  fn.setpos(".", cursor)
end

---@param origin integer
local function watch_for_stray(origin)
  local window = api.nvim_get_current_win()
  if origin > 0 and own_buffer(origin) then
    vim.schedule(function()
      move_stray(window)
    end)
  end
end

---:quit in the last file, or in a chat that stands alone, should end as it would without the chat.
local function before_quit()
  local current = api.nvim_get_current_win()
  local others = vim.tbl_filter(function(window)
    return window ~= current
  end, windows())
  local is_quiet = status.current.state == "idle" and input.existing() and input.text() == ""
  local may_end = own_buffer(current) or is_quiet and not vim.bo.modified and fn.bufname() ~= ""
  if may_end and #others == fn.winnr("$") - 1 then
    for _, window in ipairs(others) do
      win.close(window)
    end
  end
end

local on = util.group("misar_panel")
on("WinClosed", "*", function(event)
  if own_buffer(fn.str2nr(event.match)) then
    vim.schedule(close_leftover)
  end
end)
on("BufWinEnter", "*", function()
  watch_for_stray(api.nvim_get_current_win())
end)
on("WinNew", "*", function()
  watch_for_stray(fn.win_getid(fn.winnr("#")))
end)
on("QuitPre", "*", before_quit)
on("TabEnter", "*", vim.schedule_wrap(update_notice))

return M
