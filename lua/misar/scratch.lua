local api = vim.api

local M = {}

---A buffer that is no file, and in which no modeline counts.
---@param name? string
---@param lines? string[] # makes it read-only, with this text
---@return integer
function M.create(name, lines)
  local buffer = api.nvim_create_buf(false, true)
  vim.bo[buffer].modeline = false
  if name then
    -- A session file or :bdelete may have left a buffer with this name.
    for _, other in ipairs(api.nvim_list_bufs()) do
      if api.nvim_buf_get_name(other) == name then
        pcall(api.nvim_buf_delete, other, { force = true })
      end
    end
    pcall(api.nvim_buf_set_name, buffer, name)
  end
  if lines then
    vim.bo[buffer].undolevels = -1
    api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
    vim.bo[buffer].modifiable = false
  end
  return buffer
end

---A read-only copy of some version of a file, coloured like it.
---@param label string
---@param path string
---@param lines string[]
---@return integer
function M.of_file(label, path, lines)
  local buffer = M.create(("misar://%s/%s"):format(label, vim.fn.fnamemodify(path, ":~:.")), lines)
  local filetype = vim.filetype.match({ filename = path, contents = vim.list_slice(lines, 1, 20) })
  -- Setting 'filetype' would start language servers on text that the user has not accepted.
  if filetype and not pcall(vim.treesitter.start, buffer, vim.treesitter.language.get_lang(filetype) or filetype) then
    vim.bo[buffer].syntax = filetype
  end
  return buffer
end

---@param window integer
---@param options table<string, any>
function M.set_local(window, options)
  for name, value in pairs(options) do
    api.nvim_set_option_value(name, value, { win = window, scope = "local" })
  end
end

return M
