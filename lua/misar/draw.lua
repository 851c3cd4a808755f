-- Drawing with extmarks and floats. The host says what to colour, so nothing here parses a transcript.
local api = vim.api

local M = { ops = {} }

local transcript = api.nvim_create_namespace("misar.transcript")
local review = api.nvim_create_namespace("misar.review")
local ghost = api.nvim_create_namespace("misar.ghost")
local lenses = api.nvim_create_namespace("misar.lenses")
local hint = api.nvim_create_namespace("misar.hint")

---@param op { links: string[][] }
function M.ops.highlights(op)
  for _, link in ipairs(op.links) do
    api.nvim_set_hl(0, link[1], { link = link[2], default = true })
  end
end

---Replaces a modifiable buffer's lines from a row on, or puts lines above its first.
---@param buffer integer
---@param op { from: integer, above: boolean, lines: string[], marks: any[][], bands: any[][] }
function M.lines(buffer, op)
  local from = op.from
  if op.above then
    -- The API's way would stretch a fold on the first line over the new ones.
    vim.call("appendbufline", buffer, 0, op.lines)
  else
    api.nvim_buf_clear_namespace(buffer, transcript, from, -1)
    api.nvim_buf_set_lines(buffer, from, -1, false, op.lines)
  end
  for _, mark in ipairs(op.marks) do
    local options = { end_col = mark[3], hl_group = mark[4], conceal = mark[4] == "MisarMarkup" and "" or nil }
    api.nvim_buf_set_extmark(buffer, transcript, from + mark[1], mark[2], options)
  end
  for _, band in ipairs(op.bands) do
    api.nvim_buf_set_extmark(buffer, transcript, from + band[1], 0, { line_hl_group = band[2] })
  end
end

---Shows a dim text in the first line; "" removes it.
---@param buffer integer
---@param text string
function M.hint(buffer, text)
  api.nvim_buf_clear_namespace(buffer, hint, 0, -1)
  if text ~= "" then
    local empty = api.nvim_buf_get_lines(buffer, 0, 1, true)[1] == ""
    local options = { virt_text = { { text, "Comment" } }, virt_text_pos = empty and "overlay" or "eol" }
    api.nvim_buf_set_extmark(buffer, hint, 0, 0, options)
  end
end

---Shows lines at the cursor; none removes them.
---@param buffer integer
---@param lines string[]
function M.ghost(buffer, lines)
  api.nvim_buf_clear_namespace(buffer, ghost, 0, -1)
  local rows = vim.tbl_map(function(line)
    return { { line, "MisarGhost" } }
  end, lines)
  if #rows > 0 then
    local row, column = unpack(api.nvim_win_get_cursor(0))
    local options = { virt_text = table.remove(rows, 1), virt_text_pos = "inline", virt_lines = rows }
    api.nvim_buf_set_extmark(buffer, ghost, row - 1, column, options)
  end
end

---@param buffer integer
---@param items { [1]: integer, [2]: string }[] # a row, and the text behind it
function M.lenses(buffer, items)
  api.nvim_buf_clear_namespace(buffer, lenses, 0, -1)
  for _, item in ipairs(items) do
    local blank = api.nvim_buf_get_lines(buffer, item[1], item[1] + 1, true)[1] == ""
    local options =
      { virt_text = { { item[2], "MisarLens" } }, virt_text_pos = blank and "overlay" or "eol", hl_mode = "combine" }
    api.nvim_buf_set_extmark(buffer, lenses, item[1], 0, options)
  end
  require("misar.actions").offer(buffer)
end

---@param buffer integer
function M.clear_review(buffer)
  api.nvim_buf_clear_namespace(buffer, review, 0, -1)
end

---@param op { buffer: integer, afresh: boolean, bands: any[][], spans: any[][], ghosts: { row: integer, above: boolean, lines: table }[] }
function M.ops.review_marks(op)
  if op.afresh then
    M.clear_review(op.buffer)
  end
  -- The user may have typed since the host looked; it will look again.
  local function mark(row, column, options)
    options.strict = false
    pcall(api.nvim_buf_set_extmark, op.buffer, review, row, column, options)
  end
  for _, band in ipairs(op.bands) do
    local from, to, style, sign = unpack(band)
    mark(from, 0, { end_row = to, hl_group = style, hl_eol = true, priority = 150 })
    mark(from, 0, { end_row = to - 1, sign_text = sign, sign_hl_group = sign == "+" and "MisarPlus" or "MisarMinus" })
  end
  for _, span in ipairs(op.spans) do
    mark(span[1], span[2], { end_col = span[3], hl_group = span[4], priority = 160 })
  end
  for _, rows in ipairs(op.ghosts) do
    mark(rows.row, 0, { virt_lines = rows.lines, virt_lines_above = rows.above })
  end
end

---Virtual lines above the first line stay out of view until they are scrolled to.
function M.reveal_top()
  if vim.fn.line("w0") == 1 then
    vim.fn.winrestview({ topfill = api.nvim_win_text_height(0, { start_row = 0, end_row = 0 }).fill })
  end
end

---Colours a buffer like the file at `path`. Setting 'filetype' would start language servers on it.
---@param buffer integer
---@param path string
function M.colour_like(buffer, path)
  local filetype = vim.filetype.match({ filename = path, contents = api.nvim_buf_get_lines(buffer, 0, 20, false) })
  if filetype and not pcall(vim.treesitter.start, buffer, vim.treesitter.language.get_lang(filetype) or filetype) then
    vim.bo[buffer].syntax = filetype
  end
end

---Opens a small window on top, and enters it.
---@param buffer integer
---@param title string
---@param width integer
---@param height integer
function M.float(buffer, title, width, height)
  width, height = math.min(width, vim.o.columns - 4), math.min(height, vim.o.lines - 4)
  api.nvim_open_win(buffer, true, {
    relative = "editor",
    row = math.floor((vim.o.lines - height) / 3),
    col = math.floor((vim.o.columns - width) / 2) - 1,
    width = width,
    height = height,
    style = "minimal",
    border = "rounded",
    title = " " .. title .. " ",
  })
end

---@type integer?
local notice

---Shows a line in the top right corner until it is replaced; "" removes it.
---@param text string
function M.notice(text)
  if notice and api.nvim_win_is_valid(notice) then
    api.nvim_win_close(notice, true)
  end
  if text ~= "" then
    local buffer = api.nvim_create_buf(false, true)
    api.nvim_buf_set_lines(buffer, 0, -1, false, { text })
    vim.bo[buffer].bufhidden = "wipe"
    notice = api.nvim_open_win(buffer, false, {
      relative = "editor",
      anchor = "NE",
      row = 0,
      col = vim.o.columns,
      width = math.min(vim.fn.strdisplaywidth(text), vim.o.columns - 2),
      height = 1,
      style = "minimal",
      border = "rounded",
      focusable = false,
      zindex = 60,
      noautocmd = true,
    })
  end
end

---@param op { question: integer, title: string, items: string[] }
function M.ops.pick(op)
  -- The stock picker blocks until it is answered, and this batch must return first.
  vim.schedule(function()
    vim.cmd.redraw()
    local function answer(_, index)
      require("misar.channel").notify({ type = "picked", question = op.question, choice = index and index - 1 })
    end
    if not pcall(vim.ui.select, op.items, { prompt = op.title, kind = "misar" }, answer) then
      answer()
    end
  end)
end

---@param event string
---@param data table
function M.fire(event, data)
  api.nvim_exec_autocmds("User", { pattern = event, data = data, modeline = false })
end

---Runs `:startinsert` or `:stopinsert`.
---@param command string
function M.switch_mode(command)
  vim.cmd(command)
end

return M
