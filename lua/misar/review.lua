-- Shows a proposed change in its file, and puts the user's windows back afterwards.
local api = vim.api
local focus = require("misar.focus")
local keys = require("misar.keys")
local panel = require("misar.panel")
local scratch = require("misar.scratch")

local M = {}

local namespace = api.nvim_create_namespace("misar.review")
local group = api.nvim_create_augroup("misar.review", {})

---@class misar.Stage # the window that files are shown in when none shows them
---@field window integer
---@field buffer? integer # what it showed before, if it is borrowed
---@field view? table
---@field sizes? string # the layout before, if it is a new split

---@type misar.Stage?
local stage
---@type table<integer, "file"|"scratch">
local buffers = {}
---@type { window: integer, typing: boolean }? # where the user was before going to a hunk
local origin
---@type integer[] # the side-by-side view's buffers
local pair = {}

---@param buffer integer
---@return { buffer: integer, width: integer, tabstop: integer }
local function canvas(buffer)
  local window = vim.fn.bufwinid(buffer)
  window = window ~= -1 and window or focus.window() or api.nvim_get_current_win()
  local info = vim.fn.getwininfo(window)[1]
  -- The signs will open a column that may not be there yet.
  local signs = vim.wo[window].signcolumn:find("^auto") and not vim.b[buffer].misar_signs and 2 or 0
  return { buffer = buffer, width = math.max(0, info.width - info.textoff - signs), tabstop = vim.bo[buffer].tabstop }
end

---@param path string
---@return integer
local function load_file(path)
  local buffer = vim.iter(api.nvim_list_bufs()):find(function(each)
    return api.nvim_buf_is_loaded(each) and vim.fn.resolve(focus.file_of(each) or "") == path
  end) or vim.fn.bufadd(vim.fn.fnamemodify(path, ":."))
  -- A swap file would bring up a prompt that not even pcall stops.
  local shortmess = vim.o.shortmess
  vim.o.shortmess = shortmess .. "A"
  local ok, err = pcall(vim.fn.bufload, buffer)
  vim.o.shortmess = shortmess
  assert(ok or api.nvim_buf_is_loaded(buffer), err)
  return buffer
end

---@param op { path: string, lines?: string[], keys: misar.Map[], buffer?: integer }
---@return table
function M.load(op)
  if op.buffer and buffers[op.buffer] and api.nvim_buf_is_loaded(op.buffer) then
    return canvas(op.buffer)
  end
  local buffer = op.lines and scratch.of_file("proposed", op.path, op.lines) or load_file(op.path)
  buffers[buffer] = op.lines and "scratch" or "file"
  keys.bind(buffer, op.keys)
  local function changed()
    require("misar.host").notify({ type = "changed", buffer = buffer })
  end
  api.nvim_create_autocmd(
    { "TextChanged", "InsertLeave", "BufWinEnter" },
    { group = group, buffer = buffer, callback = changed }
  )
  api.nvim_create_autocmd("WinResized", { group = group, callback = changed })
  return canvas(buffer)
end

---@param window integer
---@param buffer integer
local function put(window, buffer)
  vim.fn.win_execute(window, "silent keepalt keepjumps hide buffer " .. buffer)
end

---@param invited boolean # the user has asked to go there, so their own window may be used
---@return misar.Stage
local function take_stage(invited)
  local window, current = focus.window(), api.nvim_get_current_win()
  local shown = window and api.nvim_win_get_buf(window)
  if
    window
    and (invited or window ~= current)
    and vim.bo[shown].bufhidden == ""
    and not vim.wo[window].diff
    and not vim.wo[window].winfixbuf
  then
    return { window = window, buffer = shown, view = api.nvim_win_call(window, vim.fn.winsaveview) }
  end
  local sizes = vim.fn.winrestcmd()
  local made = window and panel.split(window, "belowright split") or panel.split(current, "topleft vertical split")
  return { window = made, sizes = sizes }
end

---@param op { buffer: integer, enter: boolean }
---@return table
function M.show(op)
  if vim.fn.getcmdwintype() ~= "" then
    error("E11: the command-line window is open", 0)
  end
  if op.enter and not origin and not buffers[api.nvim_get_current_buf()] then
    origin = { window = api.nvim_get_current_win(), typing = api.nvim_get_mode().mode:find("^i") ~= nil }
  end
  if vim.fn.bufwinid(op.buffer) == -1 then
    if not (stage and vim.list_contains(api.nvim_tabpage_list_wins(0), stage.window)) then
      stage = take_stage(op.enter)
    end
    put(stage.window, op.buffer)
  end
  return canvas(op.buffer)
end

---@param op { buffer: integer, bands: any[][], spans: any[][], ghosts: { row: integer, above: boolean, lines: table }[] }
function M.marks(op)
  local buffer = op.buffer
  api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  -- The user may have typed since the host looked; it will look again.
  local function mark(row, column, options)
    options.strict = false
    pcall(api.nvim_buf_set_extmark, buffer, namespace, row, column, options)
  end
  for _, band in ipairs(op.bands) do
    local from, to, style, sign = unpack(band)
    if to > from then
      mark(from, 0, { end_row = to, hl_group = style, hl_eol = true, priority = 150 })
      mark(from, 0, { end_row = to - 1, sign_text = sign, sign_hl_group = sign == "+" and "MisarPlus" or "MisarMinus" })
      vim.b[buffer].misar_signs = true
    end
  end
  for _, span in ipairs(op.spans) do
    mark(span[1], span[2], { end_col = span[3], hl_group = span[4], priority = 160 })
  end
  for _, ghost in ipairs(op.ghosts) do
    mark(ghost.row, 0, { virt_lines = ghost.lines, virt_lines_above = ghost.above })
  end
end

---@param op { buffer: integer, row: integer, end: integer, enter: boolean }
function M.scroll(op)
  local here = api.nvim_get_current_buf() == op.buffer
  local window = here and api.nvim_get_current_win() or vim.fn.bufwinid(op.buffer)
  if window == -1 then
    return
  end
  if op.enter then
    -- Leaving Insert mode steps left, so the cursor goes to the first column.
    vim.cmd.stopinsert()
    api.nvim_set_current_win(window)
  end
  api.nvim_win_call(window, function()
    local line = math.min(op.row + 1, vim.fn.line("$"))
    -- The cursor of a window that the user is working in is theirs.
    if op.enter or not here then
      local top, last = vim.fn.line("w0"), math.min(op["end"], vim.fn.line("$") - 1)
      local fits = line >= top + math.min(top - 1, 1)
        and api.nvim_win_text_height(0, { start_row = top - 1, end_row = last }).all < vim.fn.winheight(0)
      vim.fn.winrestview({ lnum = line, col = 0, curswant = 0, topline = fits and top or math.max(1, line - 4) })
      vim.cmd("normal! zv")
    end
    if vim.fn.line("w0") == 1 then
      vim.fn.winrestview({ topfill = api.nvim_win_text_height(0, { start_row = 0, end_row = 0 }).fill })
    end
  end)
end

---@return boolean # whether it was open
local function close_pair()
  local open = false
  for _, buffer in ipairs(pair) do
    open = pcall(api.nvim_buf_delete, buffer, { force = true }) or open
  end
  pair = {}
  return open
end

---A tab of its own leaves the user's diffs alone.
---@param op { path: string, before: string[], after: string[], keys: misar.Map[] }
function M.side_by_side(op)
  if close_pair() then
    return
  end
  vim.cmd.stopinsert()
  local from = api.nvim_get_current_tabpage()
  pair = { scratch.of_file("before", op.path, op.before), scratch.of_file("after", op.path, op.after) }
  for index, buffer in ipairs(pair) do
    api.nvim_set_current_win(
      panel.split(api.nvim_get_current_win(), index == 1 and "tab split" or "belowright vertical split")
    )
    put(api.nvim_get_current_win(), buffer)
    scratch.set_local(0, { winbar = index == 1 and " Now" or " Proposed%=q closes ", winfixwidth = false })
    vim.bo[buffer].bufhidden = "wipe"
    keys.bind(buffer, op.keys)
    vim.keymap.set("n", "q", close_pair, { buffer = buffer, nowait = true })
  end
  vim.cmd("windo diffthis")
  vim.cmd.wincmd("=")
  api.nvim_create_autocmd("TabClosed", {
    once = true,
    callback = vim.schedule_wrap(function()
      pcall(api.nvim_set_current_tabpage, from)
    end),
  })
end

local function give_stage_back()
  local taken = stage
  stage = nil
  -- A window in which the user has opened something else is theirs now.
  if not (taken and api.nvim_win_is_valid(taken.window) and buffers[api.nvim_win_get_buf(taken.window)]) then
    return
  end
  local shown = api.nvim_win_get_buf(taken.window)
  if buffers[shown] == "file" and taken.window == api.nvim_get_current_win() and api.nvim_get_mode().mode ~= "n" then
    return
  end
  if taken.sizes then
    local sibling = api.nvim_tabpage_list_wins(api.nvim_win_get_tabpage(taken.window))
    pcall(api.nvim_win_hide, taken.window)
    sibling = vim.iter(sibling):find(api.nvim_win_is_valid)
    vim.fn.win_execute(sibling, taken.sizes)
  elseif api.nvim_buf_is_valid(taken.buffer) then
    local was_blank = api.nvim_buf_get_name(taken.buffer) == "" and not vim.bo[taken.buffer].modified
    if not was_blank or buffers[shown] == "scratch" then
      put(taken.window, taken.buffer)
      api.nvim_win_call(taken.window, function()
        vim.fn.winrestview(taken.view)
      end)
    end
  end
end

function M.close()
  if vim.fn.getcmdwintype() ~= "" and stage then
    error("E11: the command-line window is open", 0)
  end
  api.nvim_clear_autocmds({ group = group })
  close_pair()
  if
    origin
    and buffers[api.nvim_get_current_buf()]
    and api.nvim_win_is_valid(origin.window)
    and api.nvim_get_mode().mode == "n"
  then
    api.nvim_set_current_win(origin.window)
    vim.cmd(origin.typing and "startinsert!" or "")
  end
  give_stage_back()
  for buffer, kind in pairs(buffers) do
    keys.unbind(buffer)
    if kind == "scratch" then
      pcall(api.nvim_buf_delete, buffer, { force = true })
    elseif api.nvim_buf_is_loaded(buffer) then
      api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
      vim.b[buffer].misar_signs = nil
    end
  end
  buffers, origin = {}, nil
end

return M
