# Notes in Rails, in API mode. The table, the model and the controller are what `rails generate scaffold Note` writes,
# with a validation of the title and a filter by team. The arguments are the host and the port.

require "rails"
require "active_record/railtie"
require "action_controller/railtie"

class NotesApplication < Rails::Application
  config.load_defaults 6.1
  config.api_only = true
  config.root = Dir.pwd
  config.cache_classes = true
  config.eager_load = false
  config.logger = Logger.new($stderr)
  config.log_level = :warn
end

Rails.application.initialize!
Rails.application.routes.draw do
  resources :notes
end

ActiveRecord::Schema.define do
  create_table :notes do |t|
    t.string :title, null: false
    t.string :team
    t.boolean :done, default: false

    t.timestamps
  end
end

class ApplicationRecord < ActiveRecord::Base
  self.abstract_class = true
end

class Note < ApplicationRecord
  validates :title, presence: true
end

class ApplicationController < ActionController::API
end

# A new application has this in config/initializers/wrap_parameters.rb.
ApplicationController.wrap_parameters format: [:json]

class NotesController < ApplicationController
  before_action :set_note, only: [:show, :update, :destroy]

  # GET /notes
  def index
    @notes = Note.all
    @notes = @notes.where(team: params[:team]) if params.key?(:team)

    render json: @notes
  end

  # GET /notes/1
  def show
    render json: @note
  end

  # POST /notes
  def create
    @note = Note.new(note_params)

    if @note.save
      render json: @note, status: :created, location: @note
    else
      render json: @note.errors, status: :unprocessable_entity
    end
  end

  # PATCH/PUT /notes/1
  def update
    if @note.update(note_params)
      render json: @note
    else
      render json: @note.errors, status: :unprocessable_entity
    end
  end

  # DELETE /notes/1
  def destroy
    @note.destroy
  end

  private
    # Use callbacks to share common setup or constraints between actions.
    def set_note
      @note = Note.find(params[:id])
    end

    # Only allow a list of trusted parameters through.
    def note_params
      params.require(:note).permit(:title, :team, :done)
    end
end

Rack::Handler.get("webrick").run(Rails.application, Host: ARGV[0], Port: ARGV[1], AccessLog: [])
