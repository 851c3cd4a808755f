-- Answer keys: buffer-local maps that give back what they shadowed.
local api = vim.api

local M = {}

---@class misar.Map
---@field keys string
---@field description string
---@field question integer
---@field key any
---@field insert boolean

---@type table<integer, { mode: string, keys: string, shadowed?: table }[]>
local bound = {}

---@param buffer integer
function M.unbind(buffer)
  local maps = bound[buffer] or {}
  bound[buffer] = nil
  if #maps > 0 and api.nvim_buf_is_loaded(buffer) then
    api.nvim_buf_call(buffer, function()
      for _, map in ipairs(maps) do
        pcall(vim.keymap.del, map.mode, map.keys, { buffer = buffer })
        if map.shadowed then
          vim.fn.mapset(map.mode, false, map.shadowed)
        end
      end
    end)
  end
end

---Replaces the buffer's answer keys.
---@param buffer integer
---@param maps misar.Map[]
function M.bind(buffer, maps)
  M.unbind(buffer)
  bound[buffer] = {}
  api.nvim_buf_call(buffer, function()
    for _, map in ipairs(maps) do
      for _, mode in ipairs(map.insert and { "n", "i" } or { "n" }) do
        local old = vim.fn.maparg(map.keys, mode, false, true)
        table.insert(bound[buffer], { mode = mode, keys = map.keys, shadowed = old.buffer == 1 and old or nil })
        vim.keymap.set(mode, map.keys, function()
          local row = vim.fn.line(".") - 1
          require("misar.host").notify({
            type = "press",
            question = map.question,
            key = map.key,
            buffer = buffer,
            row = row,
          })
        end, { buffer = buffer, desc = map.description, nowait = true })
      end
    end
  end)
end

return M
