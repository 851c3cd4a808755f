-- The buffers that prompts are typed in: the chat's input, and the popup.
local api = vim.api
local host = require("misar.host")
local scratch = require("misar.scratch")

local M = {}

local namespace = api.nvim_create_namespace("misar.input")
local LOWEST, HIGHEST = 3, 12

---@type integer?
local buffer
---@type string?
local label

---@return string # the current buffer's text before the cursor
local function before_cursor()
  local row, column = unpack(api.nvim_win_get_cursor(0))
  return table.concat(api.nvim_buf_get_text(0, math.max(0, row - 2), 0, row - 1, column, {}), "\n")
end

---@param menu { replaces: integer, items: table[] }
---@return table[]
local function items_of(menu)
  -- The host has filtered them, fuzzily.
  return vim.tbl_map(function(item)
    return { word = item.word, menu = item.menu, equal = 1 }
  end, menu.items)
end

---@param op { text: string, replaces: integer, items: table[] }
function M.show_menu(op)
  local stale = vim.bo.filetype ~= "misar-input"
    or not api.nvim_get_mode().mode:find("^i")
    or before_cursor() ~= op.text
  if stale or (#op.items == 0 and vim.fn.pumvisible() == 0) then
    return
  end
  local completeopt = vim.go.completeopt
  vim.go.completeopt = "menuone,noselect"
  vim.fn.complete(vim.fn.col(".") - op.replaces, items_of(op))
  vim.go.completeopt = completeopt
  vim.b.misar_menu_for = op.text
end

---@type table?
local offered

---@param find_start integer
---@return integer|table[]
function M.omnifunc(find_start)
  if find_start == 1 then
    offered = host.request({ type = "complete", text = before_cursor() })
    return offered and #offered.items > 0 and vim.fn.col(".") - 1 - offered.replaces or -3
  end
  return offered and items_of(offered) or {}
end

local function request_menu()
  local text = before_cursor()
  local wanted = text:find("^%s*/%S*%s?%S*$") or text:find("%f[%S]@%S*$") or vim.fn.pumvisible() == 1
  local picking = vim.fn.complete_info({ "selected" }).selected >= 0
  if wanted and not picking and vim.b.misar_menu ~= false and vim.b.misar_menu_for ~= text then
    host.notify({ type = "complete", text = text })
  end
  vim.b.misar_menu_for = (picking or vim.b.misar_menu_for == text) and text or nil
end

---@param keys string
---@param in_menu string
---@param otherwise fun(): string
---@param target integer
local function map_insert(target, keys, in_menu, otherwise)
  vim.keymap.set("i", keys, function()
    return vim.fn.pumvisible() == 1 and in_menu or otherwise()
  end, { buffer = target, expr = true })
end

---Makes a buffer that takes a prompt.
---@param name? string
---@param submit fun()
---@return integer
function M.create(name, submit)
  local target = scratch.create(name)
  vim.bo[target].omnifunc = "v:lua.require'misar.input'.omnifunc"
  vim.keymap.set({ "n", "i" }, "<Plug>(misar-submit)", submit, { buffer = target })
  vim.keymap.set("n", "<CR>", submit, { buffer = target, desc = "Misar: send" })
  vim.keymap.set("i", "<CR>", function()
    local menu = vim.fn.complete_info({ "pum_visible", "selected" })
    return menu.selected >= 0 and "<C-y>" or (menu.pum_visible == 1 and "<C-e>" or "") .. "<Plug>(misar-submit)"
  end, { buffer = target, expr = true, desc = "Misar: send" })
  for _, keys in ipairs({ "<C-j>", "<S-CR>", "<M-CR>" }) do
    vim.keymap.set("i", keys, "<CR>", { buffer = target, desc = "Misar: new line" })
  end
  for keys, in_menu in pairs({ ["<Tab>"] = "<C-n>", ["<S-Tab>"] = "<C-p>" }) do
    map_insert(target, keys, in_menu, function()
      return keys
    end)
  end
  api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, { buffer = target, callback = request_menu })
  return target
end

---Fits the window to the text, and shows the placeholder or the waiting selection.
local function refresh()
  local target = M.buffer()
  api.nvim_buf_clear_namespace(target, namespace, 0, -1)
  local empty = M.text() == ""
  if label or empty then
    api.nvim_buf_set_extmark(target, namespace, 0, 0, {
      virt_text = { { label and (empty and "Ask about " or "↳ ") .. label or "Ask Misar…", "Comment" } },
      virt_text_pos = empty and "overlay" or "right_align",
    })
  end
  for _, window in ipairs(vim.fn.win_findbuf(target)) do
    local wanted = math.min(HIGHEST, math.max(LOWEST, api.nvim_win_text_height(window, {}).all))
    if wanted ~= (vim.w[window].misar_height or LOWEST) and vim.fn.winnr("$") > 1 then
      vim.w[window].misar_height = wanted
      api.nvim_win_set_height(window, wanted)
      vim.fn.win_execute(window, "call winrestview({'topline': 1, 'skipcol': 0})")
    end
  end
end

---@param older boolean
function M.recall(older)
  host.notify({ type = "recall", older = older, text = M.text() })
end

---@return integer?
function M.existing()
  return buffer and api.nvim_buf_is_loaded(buffer) and buffer or nil
end

---@return integer
function M.buffer()
  if not M.existing() then
    local target = M.create("misar://input", function()
      require("misar.frontend").submit_input()
    end)
    buffer = target
    for keys, older in pairs({ ["<Up>"] = true, ["<Down>"] = false }) do
      map_insert(target, keys, older and "<C-p>" or "<C-n>", function()
        local at_edge = vim.fn.line(".") == (older and 1 or vim.fn.line("$"))
        return at_edge and ("<Cmd>lua require('misar.input').recall(%s)<CR>"):format(older) or keys
      end)
    end
    require("misar.panel").map(target, {})
    api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "TextChangedP" }, { buffer = target, callback = refresh })
    vim.bo[target].filetype = "misar-input"
    refresh()
  end
  return buffer --[[@as integer]]
end

---@param target? integer
---@return string
function M.text(target)
  return table.concat(api.nvim_buf_get_lines(target or M.buffer(), 0, -1, false), "\n")
end

---@param text string
function M.set(text)
  local lines = vim.split(text, "\n", { plain = true })
  api.nvim_buf_set_lines(M.buffer(), 0, -1, false, lines)
  for _, window in ipairs(vim.fn.win_findbuf(M.buffer())) do
    api.nvim_win_set_cursor(window, { #lines, #lines[#lines] })
  end
  refresh()
end

---Gives back text that was not sent, without disturbing what is being typed.
---@param text string
function M.restore(text)
  if M.text() == "" then
    M.set(text)
  else
    api.nvim_buf_set_lines(M.buffer(), 0, 0, false, vim.split(text, "\n", { plain = true }))
    refresh()
  end
end

---@param text? string
function M.label(text)
  label = text
  refresh()
end

return M
