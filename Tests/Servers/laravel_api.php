<?php
// Notes in Laravel, written as its manual writes an API, with the files of a new application gathered into one.
// Under `php -S` this answers a request. Run by itself, it creates the table.

require '/usr/share/php/Illuminate/autoload.php';

use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Schema\Blueprint;
use Illuminate\Foundation\Application;
use Illuminate\Foundation\Http\Kernel as HttpKernel;
use Illuminate\Foundation\Support\Providers\RouteServiceProvider as ServiceProvider;
use Illuminate\Http\Request;
use Illuminate\Http\Resources\Json\JsonResource;
use Illuminate\Routing\Controller;
use Illuminate\Support\Facades\Route;
use Illuminate\Support\Facades\Schema;

class Note extends Model
{
    protected $fillable = ['title', 'team', 'done'];
    protected $attributes = ['done' => false];
    protected $casts = ['done' => 'boolean'];
}

class NoteResource extends JsonResource
{
    public function toArray($request)
    {
        return [
            'id' => $this->id,
            'title' => $this->title,
            'team' => $this->team,
            'done' => $this->done,
            'created_at' => $this->created_at,
            'updated_at' => $this->updated_at,
        ];
    }
}

class NoteController extends Controller
{
    public function index(Request $request)
    {
        $query = Note::query();
        if ($request->has('team')) {
            $query->whereIn('team', (array) $request->input('team'));
        }

        return NoteResource::collection($query->paginate());
    }

    public function store(Request $request)
    {
        return new NoteResource(Note::create($request->validate([
            'title' => 'required|string|max:255',
            'team' => 'nullable|string|max:255',
            'done' => 'boolean',
        ])));
    }

    public function show(Note $note)
    {
        return new NoteResource($note);
    }

    public function update(Request $request, Note $note)
    {
        $note->update($request->validate([
            'title' => 'sometimes|required|string|max:255',
            'team' => 'nullable|string|max:255',
            'done' => 'boolean',
        ]));

        return new NoteResource($note);
    }

    public function destroy(Note $note)
    {
        $note->delete();

        return response()->noContent();
    }
}

class RouteServiceProvider extends ServiceProvider
{
    public function boot()
    {
        $this->routes(function () {
            Route::prefix('api')->middleware('api')->group(function () {
                Route::apiResource('notes', NoteController::class);
            });
        });
    }
}

// A new application also limits each client to 60 requests a minute, which would make tests wait.
class Kernel extends HttpKernel
{
    protected $middleware = [
        Illuminate\Foundation\Http\Middleware\ValidatePostSize::class,
        Illuminate\Foundation\Http\Middleware\TrimStrings::class,
        Illuminate\Foundation\Http\Middleware\ConvertEmptyStringsToNull::class,
    ];

    protected $middlewareGroups = [
        'api' => [Illuminate\Routing\Middleware\SubstituteBindings::class],
    ];
}

$app = new Application(getenv('APP_BASE_PATH'));
$app->singleton(Illuminate\Contracts\Http\Kernel::class, Kernel::class);
$app->singleton(Illuminate\Contracts\Console\Kernel::class, Illuminate\Foundation\Console\Kernel::class);
$app->singleton(Illuminate\Contracts\Debug\ExceptionHandler::class, Illuminate\Foundation\Exceptions\Handler::class);

if (PHP_SAPI === 'cli') {
    $app->make(Illuminate\Contracts\Console\Kernel::class)->bootstrap();
    Schema::create('notes', function (Blueprint $table) {
        $table->id();
        $table->string('title');
        $table->string('team')->nullable();
        $table->boolean('done')->default(false);
        $table->timestamps();
    });
} else {
    $kernel = $app->make(Illuminate\Contracts\Http\Kernel::class);
    $response = $kernel->handle($request = Request::capture())->send();
    $kernel->terminate($request, $response);
}
