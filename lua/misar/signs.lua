-- The signs on unreviewed lines. They follow typing, and the host puts them right afterwards.
local buf = require("misar.buffer")
local channel = require("misar.channel")
local util = require("misar.util")

local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace("misar.unreviewed")
local on, clear_autocommands = util.group("misar_signs")

---@param op misar.wire.Op.signing
function M.configure(op)
  clear_autocommands()
  if op.enabled then
    on({ "BufWinEnter", "BufReadPost", "BufWritePost", "TextChanged", "InsertLeave" }, "*", function(event)
      if buf.file(event.buf) then
        channel.notify({ type = "changed", buffer = event.buf })
      end
    end)
  end
end

---@param op misar.wire.Op.signs
function M.place(op)
  if not api.nvim_buf_is_loaded(op.buffer) then
    return
  end
  api.nvim_buf_clear_namespace(op.buffer, namespace, 0, -1)
  for _, sign in ipairs(op.signs) do
    local text = sign[2] == "MisarPlus" and "▎" or "▔"
    local options = { sign_text = text, sign_hl_group = sign[2], priority = 9, invalidate = true, strict = false }
    api.nvim_buf_set_extmark(op.buffer, namespace, sign[1], 0, options)
  end
end

return M
