-- Bridges between Lua and the editor's own notions.
local M = {}

---Runs `action`, then `cleanup` whether or not that failed.
---@param action fun(): any
---@param cleanup fun()
---@return any
function M.finally(action, cleanup)
  local ok, result = pcall(action)
  cleanup()
  if not ok then
    error(result, 0)
  end
  return result
end

---Runs `action` with other values for some global options.
---@param values table<string, any>
---@param action fun(): any
---@return any
function M.with_options(values, action)
  local before = {}
  for name, value in pairs(values) do
    before[name] = vim.go[name]
    vim.go[name] = value
  end
  return M.finally(action, function()
    for name, value in pairs(before) do
      vim.go[name] = value
    end
  end)
end

---Runs `action` through `nvim_buf_call` or `nvim_win_call`, and raises its error as it is.
---@param enter fun(handle: integer, action: function): any
---@param handle integer
---@param action fun(): any
---@return any
function M.within(enter, handle, action)
  local ok, result
  enter(handle, function()
    ok, result = pcall(action)
  end)
  if ok == false then
    error(result, 0)
  end
  return result
end

---An error's first line, without its place in the source.
---@param failure any
---@return string
function M.reason(failure)
  return tostring(failure):gsub("^[^\n]-%.lua:%d+: ", ""):match("[^\n]*")
end

---@param text string
---@param pattern string # Vim's
---@return boolean
function M.matches(text, pattern)
  return vim.fn.match(text, "\\C" .. pattern) >= 0
end

---Whether a variable that Vim script may have set leaves something switched on.
---@param value any
---@return boolean
function M.is_on(value)
  return value == nil or vim.fn.empty(value) == 0
end

---Empties a group, and gives the functions that add and remove its autocommands. `filter` is a pattern or a buffer.
---@param name string
---@return fun(events: string|string[], filter: string|integer, handler: fun(event: table): any) on
---@return fun(buffer?: integer) clear
function M.group(name)
  local group = vim.api.nvim_create_augroup(name, {})
  ---@param events string|string[]
  ---@param filter string|integer
  ---@param handler fun(event: table): any
  local function on(events, filter, handler)
    vim.api.nvim_create_autocmd(events, {
      group = group,
      [type(filter) == "number" and "buffer" or "pattern"] = filter,
      -- A callback that returns something true is deleted.
      callback = function(event)
        handler(event)
      end,
    })
  end
  ---@param buffer? integer
  local function clear(buffer)
    if buffer then
      vim.api.nvim_clear_autocmds({ group = group, buffer = buffer })
    else
      vim.api.nvim_create_augroup(name, { clear = true })
    end
  end
  return on, clear
end

---Shows one line. A wider one would bring up a prompt, which swallows the user's next key.
---@param text string
---@param level? string # "info", "warning" or "error"
function M.echo(text, level)
  text = text:gsub("%c", " ")
  if vim.fn.strdisplaywidth(text) >= vim.v.echospace then
    text = vim.fn.printf("%." .. math.max(1, vim.v.echospace - 2) .. "S…", text)
  end
  local groups = { warning = "WarningMsg", error = "ErrorMsg" }
  vim.api.nvim_echo({ { text, groups[level] } }, true, {})
end

return M
