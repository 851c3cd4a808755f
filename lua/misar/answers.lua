-- The keys that answer a question. They give back what they shadowed.
local buf = require("misar.buffer")
local channel = require("misar.channel")
local panel = require("misar.panel")
local scratch = require("misar.scratch")
local status = require("misar.status")
local tables = require("misar.tables")
local util = require("misar.util")

local api, fn = vim.api, vim.fn

local M = {
  ---As the host has last counted the cursor's moves in a review.
  moves = 0,
}

---The owner of the keys that work in every buffer.
local GLOBAL = 0
local CALL = "<Cmd>lua require('misar.answers').%s<CR>"

---@alias misar.Bound { mode: string, keys: string, shadowed: table }

---By owner: the answer keys, and how to take each away again.
---@type table<integer, { maps: misar.wire.Map[], bound: misar.Bound[] }>
local owners = {}
---The prefix whose keys do nothing while they answer nothing, and the maps that see to that.
---@type { prefix: string, bound: misar.Bound[] }
local guard = { prefix = "", bound = {} }
---A buffer with no maps that would hide the global ones from maparg().
---@type integer?
local blank

---@param wanted { keys: string, call: string, description: string, insert: boolean, if_free?: boolean }
---@param owner integer
---@param bound misar.Bound[] # gets what was mapped
local function map(wanted, owner, bound)
  local keys = wanted.keys:gsub("[%s%c]", "<Space>")
  for _, mode in ipairs(wanted.insert and { "n", "i" } or { "n" }) do
    local shadowed = fn.maparg(keys, mode, false, true)
    if not wanted.if_free or vim.tbl_isempty(shadowed) then
      local options = { buffer = owner ~= GLOBAL and owner or nil, desc = wanted.description }
      vim.keymap.set(mode, keys, CALL:format(wanted.call), options)
      table.insert(bound, { mode = mode, keys = keys, shadowed = shadowed })
    end
  end
end

---An answer that comes late or twice would be taken for an edit: <C-g>x deletes a character. So from the first
---question on, the answer keys that the user has not mapped stay mapped.
---@param prefix string
---@param insert boolean
local function guard_keys(prefix, insert)
  for _, old in ipairs(guard.bound) do
    if fn.maparg(old.keys, old.mode):find("misar.answers", 1, true) then
      vim.keymap.del(old.mode, old.keys)
    end
  end
  guard = { prefix = prefix, bound = {} }
  ---@param keys string
  ---@param call string
  local function hold(keys, call)
    map(
      { keys = keys, call = call, description = "Misar: answer", insert = insert, if_free = true },
      GLOBAL,
      guard.bound
    )
  end
  for _, letter in ipairs(tables.keys.letters) do
    hold(prefix .. letter, "idle()")
  end
  -- CTRL-G alone is a command in Normal mode, and waits for its second key by itself in Insert mode.
  if vim.keycode(prefix) ~= vim.keycode("<C-g>") then
    hold(prefix, ("await(%d)"):format(GLOBAL))
  end
end

---@param owner integer
---@param maps misar.wire.Map[]
local function bind_here(owner, maps)
  for old in vim.iter(owners[owner] and owners[owner].bound or {}):rev() do
    pcall(vim.keymap.del, old.mode, old.keys, { buffer = owner ~= GLOBAL and owner or nil })
    if old.shadowed.buffer == (owner == GLOBAL and 0 or 1) then
      fn.mapset(old.mode, false, old.shadowed)
    end
  end
  local bound = {}
  owners[owner] = { maps = maps, bound = bound }
  local prefix = maps[1] and maps[1].prefix or ""
  if owner == GLOBAL and prefix ~= "" and prefix ~= guard.prefix then
    guard_keys(prefix, maps[1].insert)
  end
  for index, one in ipairs(maps) do
    local call = ("press(%d, %d)"):format(owner, index)
    map({ keys = one.keys, call = call, description = one.description, insert = one.insert }, owner, bound)
  end
  if prefix ~= "" then
    local call = ("await(%d)"):format(owner)
    map({ keys = prefix, call = call, description = "Misar", insert = maps[1].insert }, owner, bound)
  end
end

---Replaces a loaded buffer's answer keys.
---@param buffer integer
---@param maps misar.wire.Map[]
function M.bind(buffer, maps)
  buf.inside(buffer, function()
    bind_here(buffer, maps)
  end)
end

---Replaces the keys that answer from any window.
---@param maps misar.wire.Map[]
---@param notice string
function M.set_question(maps, notice)
  blank = blank and api.nvim_buf_is_loaded(blank) and blank or scratch.create("")
  buf.inside(blank, function()
    bind_here(GLOBAL, maps)
  end)
  panel.set_notice(notice)
end

function M.idle()
  util.echo(status.question and tables.words.wrong_answer or tables.words.no_question)
end

---@param pressed misar.wire.Map
local function send(pressed)
  if vim.b.misar_revising then
    -- The answer would be to the text as it was.
    return util.echo(vim.b.misar_revising)
  elseif panel.hides_question() then
    -- Nobody should answer what they have not seen.
    return panel.open({})
  end
  channel.notify({
    type = "press",
    question = pressed.question,
    key = pressed.key,
    buffer = api.nvim_get_current_buf(),
    row = fn.line(".") - 1,
    visible = { fn.line("w0") - 1, fn.line("w$") - 1 },
    moves = M.moves,
  })
end

---@param owner integer
---@param index integer
function M.press(owner, index)
  send(owners[owner].maps[index])
end

---Runs when the prefix has outlasted 'timeoutlen'. Its second key must not then be taken for an edit.
---@param owner integer
function M.await(owner)
  local maps = owners[owner].maps
  local prefix = maps[1] and maps[1].prefix or guard.prefix
  local ok, key = pcall(fn.getcharstr)
  if not ok or key == vim.keycode("<Esc>") then
    return
  end
  for _, one in ipairs(maps) do
    if one.keys == prefix .. key then
      return send(one)
    end
  end
  if vim.list_contains(tables.keys.letters, key) then
    M.idle()
  else
    fn.feedkeys(vim.keycode(prefix) .. key, "in")
  end
end

---Answers the open question without a key.
---@param key misar.wire.Key
---@param comment string
function M.give(key, comment)
  if status.question then
    channel.notify({ type = "press", question = status.question, key = key, comment = comment })
  else
    util.echo(tables.words.no_question)
  end
end

return M
