-- The window that a review shows files in when none shows them, and how it is given back.
local win = require("misar.window")

local api, fn = vim.api, vim.fn

local M = {}

---@class misar.Stage
---@field window integer
---@field borrowed? { buffer: integer, view: table } # what it showed, if it was the user's
---@field sizes? string # those from before it, if it is a new split

---@param invited boolean # the user has asked to go there, so that their own window may be used
---@return misar.Stage
function M.take(invited)
  local current = api.nvim_get_current_win()
  local window = win.editing()
  if window and (invited or window ~= current) then
    local buffer = api.nvim_win_get_buf(window)
    if not vim.wo[window].diff and not vim.wo[window].winfixbuf and vim.bo[buffer].bufhidden == "" then
      return { window = window, borrowed = { buffer = buffer, view = win.inside(window, fn.winsaveview) } }
    end
  end
  local sizes = fn.winrestcmd()
  return {
    window = win.split(window or current, window and "belowright split" or "topleft vertical split"),
    sizes = sizes,
  }
end

---@param stage misar.Stage
local function close(stage)
  local other = vim.iter(api.nvim_tabpage_list_wins(api.nvim_win_get_tabpage(stage.window))):find(function(window)
    return window ~= stage.window
  end)
  if win.close(stage.window) and other then
    win.attempt(other, { stage.sizes })
  end
end

---@param stage misar.Stage
---@param shows_scratch boolean # a file stays in a window that had nothing worth going back to
function M.give_back(stage, shows_scratch)
  local had = stage.borrowed
  if not had then
    close(stage)
  elseif
    api.nvim_buf_is_valid(had.buffer) and (shows_scratch or fn.bufname(had.buffer) ~= "" or vim.bo[had.buffer].modified)
  then
    win.put(stage.window, had.buffer)
    win.inside(stage.window, function()
      fn.winrestview(had.view)
    end)
  elseif shows_scratch then
    fn.win_execute(stage.window, "hide enew")
  end
end

return M
