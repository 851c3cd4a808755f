-- Code lenses: reports what is on screen, and draws what the host puts there.
local buf = require("misar.buffer")
local channel = require("misar.channel")
local util = require("misar.util")

local api, fn = vim.api, vim.fn

local M = {}

local namespace = api.nvim_create_namespace("misar.lenses")
local on, clear_autocommands = util.group("misar_lens")
local is_enabled = false
---@type table<integer, true>
local drawn = {}
---The buffers that a review has to itself.
---@type table<integer, true>
local suspended = {}

---@return string # the keys that run a lens, if they are mapped
local function hint()
  if fn.maparg("<Leader>me", "n") ~= "<Plug>(MisarLensExplain)" then
    return ""
  end
  return fn.keytrans((vim.g.mapleader or "") == "" and "\\" or vim.g.mapleader) .. "m  "
end

---@param buffer integer
local function report(buffer)
  local windows = fn.win_findbuf(buffer)
  local file = buf.file(buffer)
  if is_enabled and #windows > 0 and file then
    channel.notify({
      report = "viewed",
      buffer = buffer,
      file = file,
      lines = api.nvim_buf_line_count(buffer),
      tick = api.nvim_buf_get_changedtick(buffer),
      tabstop = vim.bo[buffer].tabstop,
      windows = vim.tbl_map(function(window)
        return { fn.line("w0", window) - 1, fn.line("w$", window) }
      end, windows),
      hint = hint(),
    })
  end
end

---These are the buffer's own, so that the chat's scrolling costs nothing.
---@param buffer integer
local function adopt(buffer)
  if buf.file(buffer) then
    clear_autocommands(buffer)
    on({ "TextChanged", "WinScrolled", "WinEnter" }, buffer, function()
      report(buffer)
    end)
    report(buffer)
  end
end

---@param buffer integer
local function clear(buffer)
  if drawn[buffer] and api.nvim_buf_is_loaded(buffer) then
    api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
  drawn[buffer] = nil
end

---@param op misar.wire.Op.lensing
function M.configure(op)
  is_enabled = op.enabled
  clear_autocommands()
  for buffer in pairs(drawn) do
    clear(buffer)
  end
  if not is_enabled then
    return
  end
  on({ "BufWinEnter", "BufFilePost" }, "*", function(event)
    adopt(event.buf)
  end)
  on("ModeChanged", "[iR]*:n", function()
    report(api.nvim_get_current_buf())
  end)
  on("InsertEnter", "*", function(event)
    clear(event.buf)
  end)
  for _, buffer in ipairs(fn.tabpagebuflist()) do
    adopt(buffer)
  end
end

---@param op misar.wire.Op.lenses
function M.show(op)
  local buffer = op.buffer
  local is_busy = suspended[buffer] or fn.mode():find("[iR]") and api.nvim_get_current_buf() == buffer
  if not is_enabled or is_busy or fn.getbufvar(buffer, "changedtick") ~= op.tick then
    return
  end
  clear(buffer)
  drawn[buffer] = true
  for _, item in ipairs(op.items) do
    local is_blank = api.nvim_buf_get_lines(buffer, item[1], item[1] + 1, true)[1] == ""
    api.nvim_buf_set_extmark(buffer, namespace, item[1], 0, {
      virt_text = { { item[2], "MisarLens" } },
      virt_text_pos = is_blank and "overlay" or "eol",
      hl_mode = "combine",
    })
  end
  require("misar.actions").offer(buffer)
end

---@param buffer integer
function M.suspend(buffer)
  suspended[buffer] = true
  clear(buffer)
end

---@param buffer integer
function M.resume(buffer)
  suspended[buffer] = nil
  report(buffer)
end

return M
