-- The transcript's buffer. The host says what to colour, so nothing here ever parses it.
local api = vim.api
local scratch = require("misar.scratch")

local M = {}

local namespace = api.nvim_create_namespace("misar.transcript")

---@type integer?
local buffer
---@type integer[][] # first and last line of each, kept for windows that open later
local folds = {}

---@return integer?
function M.existing()
  return buffer and api.nvim_buf_is_loaded(buffer) and buffer or nil
end

---@param kind string
---@return fun()
local function report(kind)
  return function()
    local row, column = unpack(api.nvim_win_get_cursor(0))
    require("misar.host").notify({ type = kind, row = row - 1, column = column })
  end
end

---@return integer
function M.buffer()
  if not M.existing() then
    buffer, folds = scratch.create("misar://chat", {}), {}
    require("misar.panel").map(buffer, {
      { "<CR>", report("activate"), "go to the path, pick the answer or open the fold" },
      { "gf", report("activate"), "go to the path" },
      { "gy", report("yank"), "yank the code block" },
      { "<Tab>", M.toggle_fold, "open or close the fold" },
      { "]]", "<Cmd>call search('^## You$', 'W')<CR>", "next message" },
      { "[[", "<Cmd>call search('^## You$', 'bW')<CR>", "previous message" },
      { "i", "<Cmd>Misar<CR>", "type a message" },
      { "a", "<Cmd>Misar<CR>", "type a message" },
      { "q", "<Cmd>MisarToggle<CR>", "hide the chat" },
    })
    vim.bo[buffer].filetype = "misar"
    require("misar.host").notify({ type = "redraw" })
  end
  return buffer --[[@as integer]]
end

---@return integer[]
function M.windows()
  return M.existing() and vim.fn.win_findbuf(M.buffer()) or {}
end

---@param window integer
function M.scroll_to_end(window)
  local last = api.nvim_buf_line_count(api.nvim_win_get_buf(window))
  api.nvim_win_set_cursor(window, { last, vim.v.maxcol })
end

---@param window integer
---@param from integer # the first of `folds` that it lacks
local function add_folds(window, from)
  api.nvim_win_call(window, function()
    if vim.wo.foldmethod == "manual" then
      for index = from, #folds do
        vim.cmd(("%d,%dfold"):format(unpack(folds[index])))
      end
    end
  end)
end

---@param window integer
function M.adopt(window)
  vim.fn.win_execute(window, "silent! normal! zE")
  add_folds(window, 1)
  M.scroll_to_end(window)
end

function M.toggle_fold()
  if api.nvim_get_current_buf() == buffer then
    vim.cmd("silent! normal! za")
  end
end

---@param from integer
---@param lines string[]
local function set_lines(from, lines)
  vim.bo[buffer].modifiable = true
  local ok, err = pcall(api.nvim_buf_set_lines, buffer, from, -1, false, lines)
  vim.bo[buffer].modifiable = false
  if not ok then
    error(err, 0)
  end
end

---For what the shim must say while there is no host.
---@param lines string[]
function M.append(lines)
  if M.existing() then
    set_lines(-1, lines)
    vim.iter(M.windows()):each(M.scroll_to_end)
  end
end

---@param op { from: integer, lines: string[], marks: any[][], bands: any[][], folds: integer[][] }
function M.splice(op)
  local target, from = M.existing(), op.from
  local count = target and api.nvim_buf_line_count(target) or 0
  -- A buffer that is gone, or new, gets everything again once the host has heard of it.
  if not target or from > count then
    return
  end
  local windows, current = M.windows(), api.nvim_get_current_win()
  local following = vim.tbl_filter(function(window)
    local selecting = window == current and api.nvim_get_mode().mode ~= "n"
    local line = api.nvim_win_get_cursor(window)[1]
    local last_fold = folds[#folds]
    return not selecting and (line == count or last_fold and last_fold[2] == count and line >= last_fold[1])
  end, windows)

  local kept = #folds
  while kept > 0 and folds[kept][2] > from do
    kept = kept - 1
  end
  api.nvim_buf_clear_namespace(target, namespace, from, -1)
  set_lines(from, op.lines)
  for _, mark in ipairs(op.marks) do
    local conceal = mark[4] == "MisarMarkup" and "" or nil
    api.nvim_buf_set_extmark(
      target,
      namespace,
      from + mark[1],
      mark[2],
      { end_col = mark[3], hl_group = mark[4], conceal = conceal }
    )
  end
  for _, band in ipairs(op.bands) do
    api.nvim_buf_set_extmark(target, namespace, from + band[1], 0, { line_hl_group = band[2] })
  end

  local refold = kept < #folds
  folds = refold and vim.list_slice(folds, 1, kept) or folds
  for _, fold in ipairs(op.folds) do
    folds[#folds + 1] = { from + fold[1] + 1, from + fold[2] + 1 }
  end
  for _, window in ipairs(windows) do
    if refold then
      vim.fn.win_execute(window, "silent! normal! zE")
    end
    if refold or kept < #folds then
      add_folds(window, refold and 1 or kept + 1)
    end
  end
  vim.iter(following):each(M.scroll_to_end)
  if from + #op.lines < count then
    -- Text that shrank would leave the window's lower part empty.
    for _, window in ipairs(following) do
      api.nvim_win_call(window, function()
        vim.cmd("normal! zb")
      end)
    end
  end
end

return M
